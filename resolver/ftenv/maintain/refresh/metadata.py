"""What one file on the index declares, read without building or installing it."""

import json
import re
import tarfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from packaging.metadata import parse_email
from pypi_simple import DistributionPackage, PyPISimple
from remotezip import RemoteZip
from requests import RequestException
from urllib3.exceptions import HTTPError

from ftenv.core.errors import FtenvError
from ftenv.maintain.mine.cache import cached
from ftenv.maintain.refresh.wheels import METADATA_PATTERN, read_matching

_TIMEOUT = 120
_PKG_INFO = re.compile(r"[^/]+/PKG-INFO")
_REQUIRES_TXT = re.compile(r"[^/]+/(src/)?[^/]+\.egg-info/requires\.txt")


@dataclass(frozen=True)
class FileMetadata:
    python: str
    """Its Requires-Python, or "" for none."""
    requires: list[str]
    """Its Requires-Dist lines."""


def read_metadata(index: PyPISimple, file: DistributionPackage, cache: Path) -> FileMetadata:
    """Return what a wheel or a tar sdist declares. Each file is fetched once."""

    def fetch() -> bytes:
        read = _read_wheel if file.package_type == "wheel" else _read_sdist
        return json.dumps(asdict(read(index, file))).encode()

    saved = cached(cache / "metadata" / file.filename, fetch)
    return FileMetadata(**json.loads(saved))


def parse_metadata(text: str | bytes) -> FileMetadata:
    """Read the text of a METADATA or PKG-INFO file."""
    fields, _ = parse_email(text)
    return FileMetadata(python=fields.get("requires_python", ""), requires=fields.get("requires_dist", []))


def _read_wheel(index: PyPISimple, file: DistributionPackage) -> FileMetadata:
    if file.has_metadata:
        return parse_metadata(index.get_package_metadata_bytes(file, verify=False, timeout=_TIMEOUT))
    with RemoteZip(file.url, session=index.s, timeout=_TIMEOUT) as archive:
        return parse_metadata(read_matching(archive, METADATA_PATTERN))


def _read_sdist(index: PyPISimple, file: DistributionPackage) -> FileMetadata:
    """Older setuptools wrote the requirements to requires.txt only, and not to PKG-INFO."""
    with index.s.get(file.url, stream=True, timeout=_TIMEOUT) as reply:
        reply.raise_for_status()
        try:
            with tarfile.open(fileobj=reply.raw, mode="r|*") as archive:
                return _search_sdist(archive)
        except HTTPError as error:  # the raw stream is urllib3's, whose errors `requests` does not translate
            raise RequestException(error) from None
        except tarfile.TarError as error:
            raise FtenvError(f"cannot read {file.filename}: {error}") from None


def _search_sdist(archive: tarfile.TarFile) -> FileMetadata:
    """Read no further than is needed."""
    info: FileMetadata | None = None
    lines: list[str] = []
    for member in archive:
        if _PKG_INFO.fullmatch(member.name):
            info = parse_metadata(_content(archive, member))
        elif _REQUIRES_TXT.fullmatch(member.name):
            lines = list(_requires_txt_lines(_content(archive, member).decode()))
        if info and (info.requires or lines):
            return FileMetadata(python=info.python, requires=info.requires or lines)
    return info or FileMetadata(python="", requires=lines)


def _content(archive: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
    stream = archive.extractfile(member) if member.isfile() else None
    return stream.read() if stream else b""


def _requires_txt_lines(text: str) -> Iterator[str]:
    """Yield Requires-Dist lines. A section's heading is `[extra]`, `[extra:marker]` or `[:marker]`."""
    conditions: list[str] = []
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            extra, _, marker = line[1:-1].partition(":")
            conditions = []
            if marker:
                conditions.append(f"({marker})")
            if extra:
                conditions.append(f'extra == "{extra}"')
        elif line and conditions:
            yield f"{line} ; {' and '.join(conditions)}"
        elif line:
            yield line
