"""A package's releases on the index, and the files inside one, fetched once."""

import datetime
import io
import json
import os
import re
import tarfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import requests
from packaging.version import InvalidVersion, Version
from pypi_simple import DistributionPackage, PyPISimple
from remotezip import RemoteZip

from ftenv.core.errors import FtenvError

_WHOLE_BYTES = 16 * 2**20  # a larger wheel is mostly machine code, and is read by range requests
_KEPT = re.compile(r".*\.(py|pyi|so)|[^/]+\.dist-info/METADATA|PKG-INFO|[^/]+\.egg-info/requires\.txt")
_TIMEOUT = 120


@dataclass(frozen=True)
class Published:
    """One file that stands for a release."""

    package: str
    version: Version
    released: datetime.date
    yanked: bool
    filename: str
    url: str
    size: int | None


def published(index: PyPISimple, package: str, since: Version) -> list[Published]:
    """Each final release, oldest first: by its pure or Linux wheel, else by its sdist."""
    files = defaultdict(list)
    for file in index.get_project_page(package).packages:
        try:
            version = Version(file.version or "")
        except InvalidVersion:
            continue
        if version >= since and not version.is_prerelease:
            files[version].append(file)
    found = []
    for version, offered in sorted(files.items()):
        usable = [file for file in offered if re.search(r"(-any|linux.*x86_64)\.whl$|\.tar\.gz$", file.filename)]
        if not usable:
            continue
        dates = [file.upload_time.date() for file in offered if file.upload_time]
        if not dates:
            raise FtenvError(f"the index gives no upload time for {package} {version}")
        file = min(usable, key=_rank)
        found.append(Published(package, version, min(dates), file.is_yanked, file.filename, file.url, file.size))
    return found


def _rank(file: DistributionPackage) -> tuple[bool, bool, str]:
    return not file.filename.endswith(".whl"), not file.filename.endswith("-any.whl"), file.filename


def cached(path: Path, make: Callable[[], bytes]) -> bytes:
    """The bytes in `path`, which are made if it is not there. An interrupted run leaves no half of a file."""
    if path.exists():
        return path.read_bytes()
    data = make()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    draft.write_bytes(data)
    draft.replace(path)
    return data


class Archive:
    def __init__(self, release: Published, cache: Path) -> None:
        self._release, self._cache = release, cache
        self._is_remote = release.filename.endswith(".whl") and (release.size or 0) > _WHOLE_BYTES

    @cached_property
    def files(self) -> dict[str, str]:
        """Each path, with a key that is equal for equal contents."""

        def listing() -> bytes:
            kept = (each for each in self._zip.infolist() if _KEPT.fullmatch(each.filename))
            return json.dumps({each.filename: f"{each.CRC:08x}-{each.file_size}" for each in kept}).encode()

        return dict(json.loads(cached(self._cache / "listings" / self._release.filename, listing)))

    def read(self, path: str) -> bytes:
        if self._is_remote:
            return cached(self._cache / "members" / self.files[path], lambda: self._zip.read(path))
        return self._zip.read(path)

    def close(self) -> None:
        if "_zip" in vars(self):
            self._zip.close()
        if "_session" in vars(self):
            self._session.close()

    @cached_property
    def _session(self) -> requests.Session:
        return requests.Session()

    @cached_property
    def _zip(self) -> ZipFile:
        if self._is_remote:
            remote: ZipFile = RemoteZip(self._release.url, session=self._session, timeout=_TIMEOUT)
            return remote
        return ZipFile(io.BytesIO(cached(self._cache / "archives" / self._release.filename, self._download)))

    def _download(self) -> bytes:
        """As a zip file, laid out like a wheel."""
        reply = self._session.get(self._release.url, timeout=_TIMEOUT)
        reply.raise_for_status()
        if self._release.filename.endswith(".whl"):
            return reply.content
        packed = io.BytesIO()
        with tarfile.open(fileobj=io.BytesIO(reply.content)) as sdist, ZipFile(packed, "w", ZIP_DEFLATED) as wheel:
            for member in sdist:
                path = member.name.partition("/")[2].removeprefix("src/")
                if member.isfile() and _KEPT.fullmatch(path) and (stream := sdist.extractfile(member)):
                    wheel.writestr(path, stream.read())
        return packed.getvalue()
