"""URLs and paths, between the form that tools need and the form that may be stored or shown."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from ftenv.secrets import without_login


def location(link: str, base: Path) -> str:
    """A `--find-links` value as a URL; a path is taken from `base`."""
    return link if "://" in link or link.startswith("${") else (base / link).resolve().as_uri()


def local_path(url: str) -> Path:
    """Of a file: URL, on any system."""
    from urllib.request import url2pathname

    return Path(url2pathname(urlsplit(url).path))


def portable(url: str, base: Path) -> str:
    """`url` as it may be stored in `base`: without credentials, and a path if it is local. `location` reverses it."""
    if not url.startswith("file://"):
        return without_login(url)
    path = Path(os.path.relpath(local_path(url), base.resolve())).as_posix()
    return path if path.startswith(".") else f"./{path}"
