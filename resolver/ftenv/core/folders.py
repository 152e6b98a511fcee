"""The user's home and cache folders."""

import atexit
import os
from functools import cache
from pathlib import Path


def home_folder() -> Path | None:
    """Return the user's home, if there is one. A container's user often has no entry in /etc/passwd, and so none."""
    try:
        return Path.home()
    except RuntimeError:
        return None


def stand_in_for_home() -> None:
    """Where there is no home, give ftenv, pip and uv their cache and settings folders.

    They last as long as this process: under a fixed name, another user could have planted files in them.
    """
    if home_folder():
        return
    folder = _temporary_home()
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        if not Path(os.environ.get(name, "")).is_absolute():
            os.environ[name] = folder
    os.environ.setdefault("UV_CACHE_DIR", f"{folder}/uv")  # or uv keeps its cache in the current folder


@cache
def _temporary_home() -> str:
    import shutil
    import tempfile

    folder = tempfile.mkdtemp(prefix="ftenv-home-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def cache_folder() -> Path:
    """Return ftenv's cache folder, which may not exist yet."""
    # platformdirs would pass over a relative path here, and on Windows over any.
    if chosen := os.environ.get("XDG_CACHE_HOME"):
        return Path(chosen, "ftenv")

    import platformdirs  # here, so that `--help` does not wait for it

    try:
        return platformdirs.user_cache_path("ftenv", appauthor=False)
    except RuntimeError:  # HOME is empty or relative, and /etc/passwd does not know the user
        return Path.home() / ".cache/ftenv"
