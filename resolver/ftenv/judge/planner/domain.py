"""The values that one package can take. A set of them is a bit mask, in which the last bit stands for absence."""

import datetime
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from packaging.specifiers import Specifier, SpecifierSet
from packaging.version import Version

from ftenv.core.versions import release_of


class Release(NamedTuple):
    """One release of a package, or a stand-in for those that have not been seen."""

    version: Version | None = None
    """None for a stand-in, and for a source whose URL does not tell."""
    span: str = ""
    """The specifier that the releases behind a stand-in meet."""
    breaks_the_limit: bool = False
    """Whether it stands for the releases that the user's specifier shuts out."""


class Domain:
    """A package's stand-ins, then its releases from the oldest to the newest, and then its absence."""

    def __init__(self, name: str, releases: Iterable[Release], dates: Mapping[Version, datetime.date]) -> None:
        distinct = dict.fromkeys(releases)
        stand_ins = [release for release in distinct if release.version is None]
        versions = sorted(release.version for release in distinct if release.version)
        self.name = name
        self.releases = (*stand_ins, *map(Release, versions))
        self.absence = len(self.releases)
        self.absent = 1 << self.absence
        self.present = self.absent - 1
        self.unseen = (1 << len(stand_ins)) - 1
        self._positions = {release: position for position, release in enumerate(self.releases)}
        self._first = len(stand_ins)
        self._plain = [release_of(version) for version in versions]
        self._prereleases = [self._first + index for index, version in enumerate(versions) if version.is_prerelease]
        self._dates = dates
        self._masks: dict[str, int] = {}

    @cached_property
    def untagged(self) -> int:
        """The releases whose version is known and names no build."""
        return self.where(lambda release: release.version and not release.version.local)

    def release(self, position: int) -> Release | None:
        """Return the release at `position`, or None for absence."""
        return None if position == self.absence else self.releases[position]

    def version(self, position: int) -> Version | None:
        return None if position == self.absence else self.releases[position].version

    def date(self, position: int) -> datetime.date | None:
        if not self._first <= position < self.absence:
            return None
        return self._dates.get(self._plain[position - self._first])

    def where(self, test: Callable[[Release], object]) -> int:
        """Return the releases that pass `test`."""
        return mask_of(position for position, release in enumerate(self.releases) if test(release))

    def mask(self, release: Release) -> int:
        position = self._positions.get(release)
        return 0 if position is None else 1 << position

    def exactly(self, version: Version | None) -> int:
        return self.mask(Release(version))

    def dated(self, test: Callable[[datetime.date], bool]) -> int:
        """Return the releases whose day is known and passes `test`."""
        days = ((position, self.date(position)) for position in range(self._first, self.absence))
        return mask_of(position for position, day in days if day and test(day))

    def within(self, specifier: str) -> int:
        """Return the releases that are known to be in a range. A build counts as the release that it was made from."""
        mask = self.present & ~self.unseen
        for clause in specifier.split(","):
            if clause:
                if clause not in self._masks:
                    self._masks[clause] = self._within_clause(_parse_clause(clause))
                mask &= self._masks[clause]
        return mask

    def meeting(self, specifier: str) -> int:
        """Return the releases that meet a requirement, and the stand-ins for releases that may."""
        mask = self.within(specifier)
        for position in self._prereleases:
            if SpecifierSet(specifier).contains(str(self.version(position)), prereleases=True):
                mask |= 1 << position
        for position in range(self._first):
            if can_hold_together(self.releases[position].span, specifier):
                mask |= 1 << position
        return mask

    def _within_clause(self, clause: Specifier) -> int:
        if "+" in clause.version or clause.operator == "===":
            return self.where(lambda release: release.version and clause.contains(release.version, prereleases=True))

        plain = self._plain
        if clause.operator in (">", ">="):
            start = bisect_left(plain, True, key=clause.contains)
            end = len(plain)
        elif clause.operator in ("<", "<="):
            start = 0
            end = bisect_left(plain, True, key=lambda version: not clause.contains(version))
        else:  # these match, or all but match, one block of releases
            start = bisect_left(plain, Version(clause.version.removesuffix(".*")))
            is_excluding = clause.operator == "!="
            end = bisect_left(plain, True, lo=start, key=lambda version: clause.contains(version) == is_excluding)
        mask = block(self._first + start, self._first + end)
        return ~mask if clause.operator == "!=" else mask


@cache
def _parse_clause(clause: str) -> Specifier:
    return Specifier(clause)


@cache
def can_hold_together(first: str, second: str) -> bool:
    """Return whether some version meets both specifiers."""
    if not first or not second:
        return True
    return not SpecifierSet(f"{first},{second}").is_unsatisfiable()


def block(start: int, end: int) -> int:
    """Return the mask of the positions from `start` up to `end`, which is left out."""
    return (1 << end) - (1 << start)


def mask_of(chosen: Iterable[int]) -> int:
    mask = 0
    for position in chosen:
        mask |= 1 << position
    return mask


def positions(mask: int) -> list[int]:
    return [position for start, end in blocks(mask) for position in range(start, end)]


def blocks(mask: int) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each stretch of set bits."""
    while mask:
        lowest = mask & -mask
        carried = mask + lowest  # the stretch is cleared, and the bit above it is set
        yield lowest.bit_length() - 1, (carried & -carried).bit_length() - 1
        mask &= carried
