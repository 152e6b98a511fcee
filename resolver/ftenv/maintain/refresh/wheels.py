"""Finding a package's Linux wheels and reading single files out of them."""

import datetime
import re
from collections import defaultdict
from dataclasses import dataclass
from zipfile import ZipFile

from packaging.metadata import parse_email
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename
from packaging.version import Version
from pypi_simple import PyPISimple

from ftenv.core.target import Arch
from ftenv.core.versions import without_tags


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


def linux_wheels(index: PyPISimple, package: str, since: Version) -> list[Wheel]:
    """For each final release and architecture, the wheel for the newest CPython."""
    groups = defaultdict(list)
    for file in index.get_project_page(package).packages:
        # bitsandbytes tagged its x86_64 libraries "any" until 0.43.
        found = re.search(r"-(?:cp3(\d+)|py3\d*)-.*(?:linux.*(x86_64|aarch64)|any)\.whl$", file.filename)
        if not found:
            continue
        version = parse_wheel_filename(file.filename)[1]
        if version >= since and not version.is_prerelease:
            arch: Arch = "aarch64" if found[2] == "aarch64" else "x86_64"
            groups[version, arch].append((int(found[1] or 0), file))
    wheels = []
    for (version, arch), files in sorted(groups.items()):
        _, file = max(files, key=lambda pair: (pair[0], pair[1].filename))
        dates = [other.upload_time.date() for _, other in files if other.upload_time]
        pythons = tuple(sorted({python for python, _ in files}))
        wheels.append(Wheel(version, arch, file.filename, file.url, min(dates, default=None), pythons))
    return wheels


def text(archive: ZipFile, pattern: str) -> str:
    """The files whose whole name matches, joined."""
    return "\n".join(archive.read(name).decode() for name in archive.namelist() if re.fullmatch(pattern, name))


def requirement_on(archive: ZipFile, package: str) -> SpecifierSet | None:
    metadata, _ = parse_email(text(archive, r"[^/]+\.dist-info/METADATA"))
    for requirement in map(Requirement, metadata.get("requires_dist", [])):
        if requirement.name == package and "extra" not in str(requirement.marker):
            return without_tags(requirement.specifier)
    return None
