"""A published database: one zip file of TOML files, with a manifest of their digests."""

import hashlib
import io
import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Literal
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import msgspec

from ftenv import __version__
from ftenv.core.errors import InputError
from ftenv.core.files import read_bytes
from ftenv.core.record import Record
from ftenv.core.secrets.text import excerpt

MAX_PACKED_BYTES = 32 * 2**20
MAX_UNPACKED_BYTES = 128 * 2**20
MAX_FILES = 20_000
MANIFEST_NAME = "manifest.json"
_FORMAT = 1
_FILE_NAME = re.compile(r"(\w[\w-]{0,99}/){0,4}\w[\w.+-]{0,199}\.toml", re.ASCII)
_UNIX = 3


class _Versioned(msgspec.Struct):
    format: int


class PackManifest(Record, frozen=True):
    format: Literal[1]
    ftenv: str
    """The version that packed it."""
    files: dict[str, str]
    """The SHA-256 of each."""


def packed(files: Mapping[str, Path]) -> bytes:
    """Return the zip file. The same files give the same bytes, whatever their times and modes."""
    contents = {name: read_bytes(path) for name, path in sorted(files.items())}
    manifest = PackManifest(1, __version__, {name: sha256(content) for name, content in contents.items()})
    stream = io.BytesIO()
    with ZipFile(stream, "w") as archive:
        for name, content in {MANIFEST_NAME: msgspec.json.encode(manifest), **contents}.items():
            member = ZipInfo(name)
            member.create_system = _UNIX
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, ZIP_DEFLATED)
    return stream.getvalue()


def unpacked(data: bytes, name: str) -> dict[Path, str]:
    """Return the text of each file, by its path inside the database. Raises InputError, which calls `data` `name`."""
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            return _read(archive)
    except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError, msgspec.DecodeError) as error:
        raise InputError(f"{name} is damaged, or is no published database: {excerpt(str(error), 200)}") from None
    except InputError as error:
        raise InputError(f"{name} is refused: {error}") from None


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _read(archive: ZipFile) -> dict[Path, str]:
    members = archive.infolist()
    if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise InputError(f"it holds more than {MAX_FILES} files or {MAX_UNPACKED_BYTES // 2**20} MB")
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
        raise InputError("it is compressed in an unknown way")
    if MANIFEST_NAME not in archive.namelist():
        raise InputError(f"it has no {MANIFEST_NAME}")
    manifest = _manifest(_content(archive, MANIFEST_NAME))
    if sorted(archive.namelist()) != sorted([MANIFEST_NAME, *manifest.files]):
        raise InputError("its files are not those of its manifest")

    files = {}
    for name, digest in manifest.files.items():
        if not _FILE_NAME.fullmatch(name):
            raise InputError(f"{excerpt(name, 100)!a} is not the name of a TOML file inside a database")
        content = _content(archive, name)
        if sha256(content) != digest:
            raise InputError(f"{name} does not have the digest that the manifest gives")
        files[Path(name)] = content.decode()
    return files


def _content(archive: ZipFile, name: str) -> bytes:
    """No more is inflated than the member claims to hold."""
    with archive.open(name) as stream:
        return stream.read(archive.getinfo(name).file_size)


def _manifest(text: bytes) -> PackManifest:
    found = msgspec.json.decode(text, type=_Versioned).format
    if found > _FORMAT:
        raise InputError(f"it has format {found}, and this ftenv reads up to {_FORMAT}; upgrade ftenv")
    return msgspec.json.decode(text, type=PackManifest)
