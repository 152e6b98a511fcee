"""The folder for what a search leaves behind. Nothing in it is ever replaced."""

import itertools
import os
from pathlib import Path

from ftenv.core.errors import InputError

DEFAULT_NAME = "ftenv-bisect"


def unused_folder(wanted: Path | None) -> Path:
    """Return `wanted`, or else the first of ftenv-bisect, ftenv-bisect-2 and so on that is not in use."""
    if wanted is None:
        names = itertools.chain([DEFAULT_NAME], (f"{DEFAULT_NAME}-{number}" for number in itertools.count(2)))
        folder = next(Path(name) for name in names if _is_unused(Path(name)))
    elif _is_unused(wanted):
        folder = wanted
    else:
        raise InputError(f"{wanted} is not an empty folder, so it is left as it is; name another with -o")

    existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"cannot write in {existing}; name another folder with -o")
    return folder


def _is_unused(path: Path) -> bool:
    return not os.path.lexists(path) or (path.is_dir() and not any(path.iterdir()))
