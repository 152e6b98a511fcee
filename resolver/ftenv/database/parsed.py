"""The database's TOML, kept parsed in the user's cache: parsing it takes longer than all that `doctor` does with it."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ftenv.core.errors import InputError
from ftenv.core.files import parse_toml, read_bytes, read_stream, validate
from ftenv.core.folders import cache_folder
from ftenv.core.writing import write_together

T = TypeVar("T")
_Documents = list[dict[str, Any]]
_CacheEntry = tuple[int, _Documents]  # the checksum of the files, and their contents


def read_each(paths: Sequence[Path], schema: type[T]) -> list[T]:
    """Return each file as a `schema`. Raises InputError for one that is not."""
    documents = _parse_with_cache(paths)
    return [validate(document, schema, path) for path, document in zip(paths, documents, strict=True)]


def read_one(path: Path, schema: type[T]) -> T:
    return read_each([path], schema)[0]


class FilesByName(Mapping[str, T]):
    """Files that are each named after a package. One is read when it is first asked for."""

    def __init__(self, paths: Iterable[Path], schema: type[T]) -> None:
        self._paths = {path.stem: path for path in paths}
        self._schema = schema
        self._read: dict[str, T] = {}

    def __getitem__(self, name: str) -> T:
        if name not in self._read:
            self._read[name] = read_one(self._paths[name], self._schema)
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


def _parse_with_cache(paths: Sequence[Path]) -> _Documents:
    if not paths:
        return []
    contents = [read_bytes(path) for path in paths]
    checksum = zlib.crc32(b"\0".join(contents))
    cache_name = zlib.crc32(bytes(paths[0].absolute()))
    cache_file = cache_folder() / "parsed" / str(cache_name)

    with suppress(OSError, msgspec.DecodeError):
        cached_checksum, documents = msgspec.json.decode(cache_file.read_bytes(), type=_CacheEntry)
        if cached_checksum == checksum:
            return documents

    # Parse the very bytes that were summed: a file may have changed since.
    documents = [_parse(content, path) for path, content in zip(paths, contents, strict=True)]
    entry = msgspec.json.encode((checksum, documents)).decode()
    with suppress(InputError):  # a read-only home only makes it slower
        write_together({cache_file: entry})

    # Decoding the entry gives the same types as a later call gets from the cache.
    _, documents = msgspec.json.decode(entry, type=_CacheEntry)
    return documents


def _parse(content: bytes, path: Path) -> dict[str, Any]:
    text = read_stream(BytesIO(content), str(path))
    return parse_toml(text, str(path))
