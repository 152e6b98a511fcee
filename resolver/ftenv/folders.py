"""The user's folders."""

import atexit
import os
from functools import cache
from pathlib import Path


def home_folder() -> Path | None:
    """A container's user often has no entry in /etc/passwd, and so no home."""
    try:
        return Path.home()
    except RuntimeError:
        return None


def cache_folder() -> Path:
    if chosen := os.environ.get("XDG_CACHE_HOME"):
        return Path(chosen, "ftenv")
    home = home_folder()
    return home / ".cache" / "ftenv" if home else _passing_cache()


@cache
def _passing_cache() -> Path:
    """It lasts as long as this process: under a fixed name, another user could have planted files in it."""
    import shutil
    import tempfile

    folder = tempfile.mkdtemp(prefix="ftenv-cache-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
