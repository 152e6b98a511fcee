"""What each release of a covered package declares, and the platforms that it has wheels for.

A lock loads some 25 of these files, so versions, specifiers and markers stay text until someone needs them.
"""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from packaging.tags import Tag
from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.core.record import Record

_LINUX = re.compile(r"(?P<policy>linux|manylinux\d+|manylinux_2_(?P<glibc>\d+))_(?P<arch>x86_64|aarch64)")
_GLIBC_OF_POLICY = {"linux": 0, "manylinux1": 5, "manylinux2010": 12, "manylinux2014": 17}
_INTERPRETER = re.compile(r"(?P<kind>cp|py)3(?P<minor>\d*)")
_GROUP = re.compile(r"(?P<arch>any|x86_64|aarch64)(/2\.(?P<glibc>\d+))?:(?P<pythons>3\.\d+\+?(,3\.\d+\+?)*)")


class Need(Record, frozen=True):
    """One distinct Requires-Dist line."""

    name: str
    releases: str
    """The runs of consecutive releases that declare it, such as "0.2.0..0.9.6 0.13.0"."""
    specifier: str = ""
    extras: tuple[str, ...] = ()
    """The extras that it asks of `name`."""
    marker: str = ""
    """What is left of its marker on Linux and CPython, without the part about `extra`."""
    under: str = ""
    """The extra of this package that declares it, or "" if it is always needed."""


class Files(Record, frozen=True):
    """Releases that have the same kinds of files."""

    releases: str
    python: str = ""
    """Their Requires-Python."""
    wheels: str = ""
    """Groups of `ARCH[/LOWEST GLIBC]:PYTHONS`, such as "aarch64/2.28:3.9+ x86_64/2.17:3.10,3.11" or "any:3.0+"."""
    sdist: bool = False

    def has_wheel_for(self, python: str, arch: str, glibc: Version) -> bool:
        """Return whether the tags of a wheel fit CPython `python`, such as "3.11". Requires-Python is not judged."""
        lowest = _lowest_glibc(self.wheels, python, arch)
        return lowest is not None and glibc.release >= lowest


class Declared(Record, frozen=True, dict=True):
    """One package's file in `declared/`."""

    read: datetime.date
    """The day after which releases are not listed."""
    releases: dict[str, datetime.date]
    """The day of each version's first upload, in ascending order of version."""
    files: tuple[Files, ...]
    requires: tuple[Need, ...] = ()
    yanked: tuple[str, ...] = ()

    def positions(self, runs: str) -> int:
        """Return the runs as a mask, whose bit i stands for the i-th release. Raises InputError for a bad run."""
        bits = self._bits
        mask = 0
        for run in runs.split():
            first, dots, last = run.partition("..")
            low = bits.get(first)
            high = bits.get(last) if dots else low
            if low is None or high is None or high < low:
                raise InputError(f"{run} is not a run of the listed releases")
            mask |= 2 * high - low  # every bit from low to high
        return mask

    def includes(self, runs: str, release: Version) -> bool:
        """Return whether the release is listed, and in one of the runs."""
        return bool(self.positions(runs) & self._bits.get(str(release), 0))

    @cached_property
    def _bits(self) -> dict[str, int]:
        return {version: 1 << position for position, version in enumerate(self.releases)}


def is_named_after(label: str, package: str) -> bool:
    """Return whether an extra or a feature bears the package's name, as liger does that of liger-kernel."""
    return label in (package, package.partition("-")[0])


def format_runs(releases: Sequence[str], mask: int) -> str:
    """Return the releases whose bits are set, as the text that `Declared.positions` reads."""
    runs = []
    lowest_bit_first = f"{mask:b}"[::-1]
    for ones in re.finditer("1+", lowest_bit_first):
        first = releases[ones.start()]
        last = releases[ones.end() - 1]
        runs.append(first if first == last else f"{first}..{last}")
    return " ".join(runs)


class _Pythons(NamedTuple):
    minor: int
    and_later: bool

    def __str__(self) -> str:
        return f"3.{self.minor}+" if self.and_later else f"3.{self.minor}"


class WheelKind(NamedTuple):
    arch: str
    """Or "any"."""
    glibc: int
    """The lowest minor version of glibc 2, or 0 if the tag names none."""
    pythons: _Pythons


def format_wheels(tags: Iterable[Tag]) -> str:
    """Return the text of `Files.wheels`. Tags for other systems, interpreters and free threading are left out."""
    lowest: dict[tuple[str, _Pythons], int] = {}
    for tag in tags:
        kind = _kind_of(tag)
        if kind:
            key = (kind.arch, kind.pythons)
            lowest[key] = min(kind.glibc, lowest.get(key, kind.glibc))

    groups = defaultdict(list)
    for (arch, pythons), glibc in sorted(lowest.items()):
        platform = f"{arch}/2.{glibc}" if glibc else arch
        groups[platform].append(str(pythons))
    return " ".join(f"{platform}:{','.join(pythons)}" for platform, pythons in groups.items())


def parse_wheels(text: str) -> list[WheelKind]:
    """Read the text of `Files.wheels`. Raises InputError if it is not such a text."""
    kinds = []
    for group in text.split():
        match = _GROUP.fullmatch(group)
        if not match:
            raise InputError(f"{group} does not describe wheels, as x86_64/2.17:3.10,3.11 does")
        for python in match["pythons"].split(","):
            minor = int(python.removeprefix("3.").removesuffix("+"))
            pythons = _Pythons(minor, and_later=python.endswith("+"))
            kinds.append(WheelKind(match["arch"], int(match["glibc"] or 0), pythons))
    return kinds


def _kind_of(tag: Tag) -> WheelKind | None:
    pythons = _pythons_of(tag)
    if pythons is None:
        return None
    if tag.platform == "any" and tag.abi == "none":
        return WheelKind("any", 0, pythons)
    linux = _LINUX.fullmatch(tag.platform)
    if not linux:
        return None
    glibc = int(linux["glibc"]) if linux["glibc"] else _GLIBC_OF_POLICY.get(linux["policy"])
    if glibc is None:
        return None
    return WheelKind(linux["arch"], glibc, pythons)


def _pythons_of(tag: Tag) -> _Pythons | None:
    interpreter = _INTERPRETER.fullmatch(tag.interpreter)
    if not interpreter:
        return None
    minor = int(interpreter["minor"] or 0)
    if interpreter["kind"] == "py":
        return _Pythons(minor, and_later=True) if tag.abi == "none" else None
    if not interpreter["minor"]:
        return None
    if tag.abi == "abi3":
        return _Pythons(minor, and_later=True)
    if tag.abi in ("none", tag.interpreter, f"{tag.interpreter}m"):
        return _Pythons(minor, and_later=False)
    return None


@cache
def _lowest_glibc(wheels: str, python: str, arch: str) -> tuple[int, ...] | None:
    """Return the oldest glibc on which one of the wheels fits, or None if none does."""
    minor = int(python.split(".")[1])
    floors = []
    for kind in parse_wheels(wheels):
        fits_python = minor >= kind.pythons.minor if kind.pythons.and_later else minor == kind.pythons.minor
        if fits_python and kind.arch in (arch, "any"):
            floors.append((2, kind.glibc) if kind.glibc else ())
    return min(floors, default=None)
