"""Which releases the sweep trains, and which releases of the other packages go with each."""

import datetime
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from packaging.version import Version

from ftenv.database.declared import Declared
from ftenv.database.rules import Features
from ftenv.database.scenarios import IN_EVERY_SCENARIO, scenario_packages
from ftenv.database.sweeps import SweptStack, format_pins


class Stop(NamedTuple):
    """A release to train."""

    day: datetime.date
    """The last day on which it was its package's newest."""
    package: str
    version: Version

    @property
    def pin(self) -> str:
        return format_pins({self.package: self.version})


def release_days(listing: Declared) -> dict[Version, datetime.date]:
    """Return the day of each release that was not yanked."""
    return {Version(text): day for text, day in listing.releases.items() if text not in listing.yanked}


def newest_by(day: datetime.date, releases: Mapping[Version, datetime.date]) -> Version | None:
    return max((version for version, released in releases.items() if released <= day), default=None)


def stops_of(package: str, listing: Declared, first: Version, *, every_release: bool) -> list[Stop]:
    """Return the last release of each minor version from `first` on, or else every release."""
    releases = release_days(listing)
    versions = sorted(version for version in releases if version >= first)
    if not every_release:
        last_of_minor = {version.release[:2]: version for version in versions}
        versions = list(last_of_minor.values())

    stops = []
    for version in versions:
        successors = [day for other, day in releases.items() if other > version]
        last_day = min(successors) - datetime.timedelta(days=1) if successors else listing.read
        stops.append(Stop(max(last_day, releases[version]), package, version))
    return stops


def is_swept(stop: Stop, stacks: Iterable[SweptStack], features: Features) -> bool:
    """Return whether a stack was made for the release, or has it and passed a scenario that uses it."""
    for stack in stacks:
        if stack.release == stop.pin:
            return True
        has_release = stack.packages.get(stop.package) == stop.version
        if has_release and _uses(stack.passed.split(), stop.package, features):
            return True
    return False


def _uses(scenarios: Collection[str], package: str, features: Features) -> bool:
    if package in IN_EVERY_SCENARIO:
        return bool(scenarios)
    return any(package in scenario_packages(scenario, features) for scenario in scenarios)
