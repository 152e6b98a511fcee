"""Keeping downloads and parsed files on disk."""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from inspect import getfile
from pathlib import Path


def cached(path: Path, make: Callable[[], bytes]) -> bytes:
    """Return the bytes in `path`, which are made if it is not there. An interrupted run leaves no half of a file."""
    if path.exists():
        return path.read_bytes()
    data = make()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    draft.write_bytes(data)
    draft.replace(path)
    return data


@cache
def code_digest(*functions: Callable[..., object]) -> str:
    """Return a digest of the files that define these functions.

    It goes into the name of a cache folder, since a change to a reader makes its earlier answers stale.
    """
    digest = hashlib.sha256()
    for function in functions:
        digest.update(Path(getfile(function)).read_bytes())
    return digest.hexdigest()[:12]
