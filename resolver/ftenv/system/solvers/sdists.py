"""Getting at what a release's sdist says of itself. It is kept in the cache, under the archive's hash."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from ftenv.core.errors import FtenvError, InputError
from ftenv.core.folders import cache_folder
from ftenv.core.indexes import Indexes
from ftenv.core.pin import Pin
from ftenv.core.reporter import Reporter
from ftenv.core.writing import write_together
from ftenv.readers.sdist import Sdist, read_sdist

Locate = Callable[[], tuple[str, str] | None]
"""Asks the index for the URL and the hash of an sdist."""


def sdist_of(pin: Pin, locate: Locate, indexes: Indexes, *, offline: bool) -> Sdist | None:
    """Return what the pin's sdist says, or None if that cannot be had. A pin with hashes seldom needs the index."""
    if known := _remembered(pin.hashes):
        return known
    try:
        location = locate()
        return _fetch(*location, indexes, offline=offline) if location else None
    except (FtenvError, OSError):
        return None


def _fetch(url: str, digest: str, indexes: Indexes, *, offline: bool) -> Sdist | None:
    if known := _remembered((digest,)):
        return known
    if offline and not url.startswith("file:"):
        return None
    from ftenv.system.download import download  # importing requests takes longer than a warm solve

    sdist = read_sdist(download(url, (digest,), indexes, Reporter()))
    if sdist:
        with suppress(InputError):  # a read-only home only makes it slower
            write_together({_note_for(digest): msgspec.json.encode(sdist).decode()})
    return sdist


def _remembered(hashes: tuple[str, ...]) -> Sdist | None:
    for digest in hashes:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(_note_for(digest).read_bytes(), type=Sdist)
    return None


def _note_for(digest: str) -> Path:
    return cache_folder() / "sdists" / f"{digest.partition(':')[2]}.json"
