"""URLs and paths, between the form that tools need and the form that may be stored."""

import os
from collections.abc import Collection
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes, urlsplit

from ftenv.core.secrets.urls import without_login
from ftenv.core.secrets.variables import expand


def location(link: str, base: Path) -> str:
    """A URL, or a path from `base` as a URL."""
    if "://" in link or link.startswith("${"):
        return link
    return _absolute(link, base).as_uri()


def local_path(url: str) -> Path:
    """Of a file: URL, on any system."""
    path = urlsplit(url).path
    if os.name == "nt":
        from urllib.request import url2pathname

        return Path(url2pathname(path))
    return Path(os.fsdecode(unquote_to_bytes(path)))


def comparable(url: str) -> str:
    """The place that `url` names, whatever its login, fragment and quoting. Never shown: its variables are expanded."""
    return unquote(without_login(expand(url)).partition("#")[0]).rstrip("/")


def portable(url: str, base: Path, fixed: Collection[str] = ()) -> str:
    """`url` as it may be stored in `base`: without a login, and a path if it is local. `location` reverses it.

    `fixed` are the URLs that were written as absolute paths.
    """
    if not url.startswith("file://"):
        return without_login(url)
    path = stored_path(local_path(url), base, is_fixed=url in fixed)
    return path if path in (".", "..") or path.startswith(("./", "../", "/")) else f"./{path}"


def stored_path(path: Path, base: Path, *, is_fixed: bool) -> str:
    """Relative to `base`, so that it moves with a clone. A fixed path outside the project does not move with it."""
    path = _absolute(str(path), Path())
    base = base.resolve()
    if is_fixed and not _is_in_project(path, base):
        return path.as_posix()
    return Path(os.path.relpath(path, base)).as_posix()


def _is_in_project(path: Path, base: Path) -> bool:
    clone = next((folder for folder in base.parents if (folder / ".git").exists()), base)
    return path.is_relative_to(clone) or path.is_relative_to(Path.cwd())


def _absolute(path: str, base: Path) -> Path:
    """A link in `path` is not followed: in another clone it may lead elsewhere."""
    return Path(os.path.normpath(base.resolve() / path))
