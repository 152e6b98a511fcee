"""A package's releases on the index, and the files inside one, fetched once."""

import datetime
import io
import json
import re
import tarfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import requests
from packaging.version import InvalidVersion, Version
from pypi_simple import DistributionPackage, PyPISimple

from ftenv.core.errors import FtenvError
from ftenv.maintain.mine.cache import cached
from ftenv.maintain.mine.remote_file import RemoteFile
from ftenv.maintain.mine.session import IndexSession

_LARGEST_DOWNLOAD = 16 * 2**20  # a larger wheel is mostly machine code, and is read by range requests
_USABLE_FILE = re.compile(r"(-any|linux.*x86_64)\.whl$|\.tar\.gz$")
_KEPT_MEMBER = re.compile(r".*\.(py|pyi|so)|[^/]+\.dist-info/METADATA|PKG-INFO|[^/]+\.egg-info/requires\.txt")
_NEWEST_ALWAYS_READ = 3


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
    """Return each final release, oldest first: by its pure or Linux wheel, or else by its sdist."""
    files_by_version = defaultdict(list)
    for file in index.get_project_page(package).packages:
        version = version_of(file)
        if version is not None and version >= since and not version.is_prerelease:
            files_by_version[version].append(file)

    releases = []
    for version, files in sorted(files_by_version.items()):
        usable = [file for file in files if _USABLE_FILE.search(file.filename)]
        if not usable:
            continue
        dates = [file.upload_time.date() for file in files if file.upload_time]
        if not dates:
            raise FtenvError(f"the index gives no upload time for {package} {version}")
        chosen = min(usable, key=_rank)
        release = Published(
            package=package,
            version=version,
            released=min(dates),
            yanked=chosen.is_yanked,
            filename=chosen.filename,
            url=chosen.url,
            size=chosen.size,
        )
        releases.append(release)
    return releases


def thinned(releases: Sequence[Published], lasted_days: int) -> list[Published]:
    """Return the releases to read: the oldest, the newest few, and each that stayed the newest for so many days."""
    if not lasted_days:
        return list(releases)
    kept = {*releases[:1], *releases[-_NEWEST_ALWAYS_READ:]}
    for release, successor in pairwise(releases):
        if (successor.released - release.released).days >= lasted_days:
            kept.add(release)
    return [release for release in releases if release in kept]


def version_of(file: DistributionPackage) -> Version | None:
    """Return the version of a file on the index, or None if it has no valid one."""
    try:
        return Version(file.version or "")
    except InvalidVersion:
        return None


def _rank(file: DistributionPackage) -> tuple[int, str]:
    """Sort pure wheels first, then other wheels, then sdists."""
    if file.filename.endswith("-any.whl"):
        return 0, file.filename
    if file.filename.endswith(".whl"):
        return 1, file.filename
    return 2, file.filename


class Archive:
    """The source files, libraries and metadata of one release. Nothing is fetched until it is asked for."""

    def __init__(self, release: Published, cache: Path) -> None:
        self._release = release
        self._cache = cache
        self._is_wheel = release.filename.endswith(".whl")
        self._is_remote = self._is_wheel and (release.size or 0) > _LARGEST_DOWNLOAD
        self._session: requests.Session | None = None
        self._zip: ZipFile | None = None

    @cached_property
    def files(self) -> dict[str, str]:
        """Each path, with a key that is equal for equal contents."""
        listing = cached(self._cache / "listings" / self._release.filename, self._list_files)
        return dict(json.loads(listing))

    def read(self, path: str) -> bytes:
        if self._is_remote:
            return cached(self._cache / "members" / self.files[path], lambda: self._open().read(path))
        return self._open().read(path)

    def close(self) -> None:
        if self._zip is not None:
            self._zip.close()
        if self._session is not None:
            self._session.close()

    def _list_files(self) -> bytes:
        keys = {}
        for member in self._open().infolist():
            if _KEPT_MEMBER.fullmatch(member.filename):
                keys[member.filename] = f"{member.CRC:08x}-{member.file_size}"
        return json.dumps(keys).encode()

    def _open(self) -> ZipFile:
        if self._zip is not None:
            return self._zip
        if self._is_remote:
            self._session = IndexSession()
            archive = ZipFile(RemoteFile(self._release.url, self._release.size or 0, self._session))
        else:
            data = cached(self._cache / "archives" / self._release.filename, self._download)
            archive = ZipFile(io.BytesIO(data))
        self._zip = archive
        return archive

    def _download(self) -> bytes:
        """Return the release as a zip file, laid out like a wheel."""
        with IndexSession() as session:
            reply = session.get(self._release.url)
        reply.raise_for_status()
        try:
            data = reply.content if self._is_wheel else _repack_as_wheel(reply.content)
            ZipFile(io.BytesIO(data)).close()  # or the cache would keep a proxy's error page
        except (BadZipFile, tarfile.TarError, EOFError):
            raise requests.RequestException(f"{self._release.filename} arrived damaged") from None
        return data


def _repack_as_wheel(sdist: bytes) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=io.BytesIO(sdist)) as tar, ZipFile(packed, "w", ZIP_DEFLATED) as wheel:
        for member in tar:
            _, _, inside_top_folder = member.name.partition("/")
            path = inside_top_folder.removeprefix("src/")
            if not member.isfile() or not _KEPT_MEMBER.fullmatch(path):
                continue
            stream = tar.extractfile(member)
            if stream:
                wheel.writestr(path, stream.read())
    return packed.getvalue()
