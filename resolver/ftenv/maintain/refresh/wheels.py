"""Finding a package's Linux wheels and reading single files out of them."""

import datetime
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple
from zipfile import ZipFile

from packaging.metadata import parse_email
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename
from packaging.version import Version
from pypi_simple import DistributionPackage, PyPISimple

from ftenv.core.target import Arch
from ftenv.core.versions import without_tags

METADATA_PATTERN = r"[^/]+\.dist-info/METADATA"
# bitsandbytes tagged its x86_64 libraries "any" until 0.43.
_LINUX_WHEEL = re.compile(r"-(?:cp3(?P<python>\d+)|py3\d*)-.*(?:linux.*(?P<arch>x86_64|aarch64)|any)\.whl$")


@dataclass(frozen=True)
class Wheel:
    """One wheel that stands for a release on a CPU architecture."""

    version: Version
    arch: Arch
    filename: str
    url: str
    released: datetime.date | None
    pythons: tuple[int, ...]
    """The minor versions of CPython 3 that the release has wheels for."""


class _Offer(NamedTuple):
    python: int
    """The minor version of CPython 3 that the wheel is for, or 0 if it is for any."""
    file: DistributionPackage


def linux_wheels(index: PyPISimple, package: str, since: Version) -> list[Wheel]:
    """Return, for each final release and architecture, the wheel for the newest CPython."""
    offers = defaultdict(list)
    for file in index.get_project_page(package).packages:
        tags = _LINUX_WHEEL.search(file.filename)
        if not tags:
            continue
        _, version, _, _ = parse_wheel_filename(file.filename)
        if version < since or version.is_prerelease:
            continue
        arch: Arch = "aarch64" if tags["arch"] == "aarch64" else "x86_64"
        offers[version, arch].append(_Offer(int(tags["python"] or 0), file))
    return [_newest_wheel(version, arch, offers[version, arch]) for version, arch in sorted(offers)]


def _newest_wheel(version: Version, arch: Arch, offers: list[_Offer]) -> Wheel:
    newest = max(offers, key=lambda offer: (offer.python, offer.file.filename))
    dates = [offer.file.upload_time.date() for offer in offers if offer.file.upload_time]
    pythons = {offer.python for offer in offers}
    return Wheel(
        version=version,
        arch=arch,
        filename=newest.file.filename,
        url=newest.file.url,
        released=min(dates, default=None),
        pythons=tuple(sorted(pythons)),
    )


def read_matching(archive: ZipFile, pattern: str) -> str:
    """Return the text of the files whose whole name matches, joined."""
    names = [name for name in archive.namelist() if re.fullmatch(pattern, name)]
    return "\n".join(archive.read(name).decode() for name in names)


def requirement_on(archive: ZipFile, package: str) -> SpecifierSet | None:
    """Return the versions of `package` that the wheel requires, outside any extra."""
    metadata, _ = parse_email(read_matching(archive, METADATA_PATTERN))
    for line in metadata.get("requires_dist", []):
        requirement = Requirement(line)
        if requirement.name == package and "extra" not in str(requirement.marker):
            return without_tags(requirement.specifier)
    return None
