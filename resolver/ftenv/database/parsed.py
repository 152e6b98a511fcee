"""The database's TOML, kept parsed in the user's cache: parsing it takes longer than all that `doctor` does with it."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ftenv.core.errors import InputError
from ftenv.core.files import read_bytes, read_toml, validate
from ftenv.core.folders import cache_folder
from ftenv.core.writing import write_together

T = TypeVar("T")
_Kept = tuple[int, list[dict[str, Any]]]  # the checksum of the files, and their contents


def read_each(paths: Sequence[Path], schema: type[T]) -> list[T]:
    return [validate(data, schema, path) for path, data in zip(paths, _parsed(paths), strict=True)]


def read_one(path: Path, schema: type[T]) -> T:
    return read_each([path], schema)[0]


def _parsed(paths: Sequence[Path]) -> list[dict[str, Any]]:
    if not paths:
        return []
    checksum = zlib.crc32(b"\0".join(map(read_bytes, paths)))
    kept = cache_folder() / "parsed" / str(zlib.crc32(bytes(paths[0].absolute())))
    with suppress(OSError, msgspec.DecodeError):
        source, documents = msgspec.json.decode(kept.read_bytes(), type=_Kept)
        if source == checksum:
            return documents
    text = msgspec.json.encode((checksum, list(map(read_toml, paths)))).decode()
    with suppress(InputError):  # a read-only home only makes it slower
        write_together({kept: text})
    return msgspec.json.decode(text, type=_Kept)[1]
