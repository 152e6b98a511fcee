"""Care for packages that the database knows nothing about: keeping them near in time to what they work with."""

import datetime
from collections.abc import Collection, Iterator, Mapping

from packaging.specifiers import SpecifierSet

from ftenv.core.finding import Remedy
from ftenv.core.pin import Pin
from ftenv.core.solving import PackageIndex
from ftenv.core.versions import exactly, public
from ftenv.database.stacks import CORE
from ftenv.judge.planner.attempt import Candidate
from ftenv.judge.planner.goal import Exclusion, Goal

_GRACE = datetime.timedelta(days=365)
_CALENDAR = 2000  # a major version from here on is a year, and promises nothing

_Era = tuple[datetime.date, str]


def holds(goal: Goal, result: Candidate, unbuilt: Collection[str], index: PackageIndex) -> Iterator[Exclusion]:
    """Steps back for the packages that neither the user nor the existing lock has fixed."""
    kept = {(pin.name, pin.version) for pin in goal.kept}
    free = {
        pin.name: pin
        for pin in result.pins
        if not (pin.url or exactly(goal.specifier(pin.name)) or (pin.name, pin.version) in kept)
    }
    yield from _without_a_wheel([pin for pin in free.values() if pin.name in unbuilt], goal, index)
    if not goal.latest:
        free = {name: pin for name, pin in free.items() if name not in goal.freed and name not in CORE}
        yield from _too_new_for_the_stack(free, goal, result, index)
        yield from _too_new_for_an_old_pin(free, goal, result, index)


def _without_a_wheel(pins: Collection[Pin], goal: Goal, index: PackageIndex) -> Iterator[Exclusion]:
    for pin in pins:
        # One hash is an sdist and nothing else, which is seldom more than Python.
        if pin.version and len(pin.hashes) > 1 and not index.indexes.no_binary:
            wheel = index.newest_wheel(f"{pin.name}{goal.specifier(pin.name) & f'<{pin.version}'}")
            if wheel and wheel.major == pin.version.major:
                yield _hold(pin, f"<={wheel}", "needless-source-build", "that release has no wheel for the target")


def _too_new_for_the_stack(
    free: Mapping[str, Pin], goal: Goal, result: Candidate, index: PackageIndex
) -> Iterator[Exclusion]:
    """A package that requires an outdated core package was not tested with it."""
    eras: dict[str, _Era] = {}
    for pin in result.pins:
        dates = goal.database.releases(pin.name) if pin.name in CORE else {}
        date = dates.get(public(pin.version)) if pin.version else None
        if date and date + _GRACE < max(dates.values()):
            era = date, f"{pin.name} {pin.version}"
            eras |= {
                name: min(era, eras.get(name, era)) for name in pin.via if name in free and _is_outside(name, goal)
            }
    for name, (date, base) in sorted(eras.items()):
        pin, then = free[name], index.newest_before({name: date + _GRACE}).get(name)
        if then and pin.version and then < pin.version and not (goal.specifier(name) & f"<={then}").is_unsatisfiable():
            reason = f"it builds on {base} of {date:%Y-%m}, so it is held to within a year of that"
            yield _hold(pin, f"<={then}", "newer-than-the-stack", reason)


def _too_new_for_an_old_pin(
    free: Mapping[str, Pin], goal: Goal, result: Candidate, index: PackageIndex
) -> Iterator[Exclusion]:
    """An old release could not foresee the major versions of its requirements, and seldom caps them."""
    today = goal.database.date or datetime.date.min
    pinned = {name for name, limit in goal.specifiers.items() if exactly(limit) and _is_outside(name, goal)}
    parents = pinned & {name for pin in free.values() for name in pin.via}
    dates = index.uploaded([pin for pin in result.pins if pin not in goal.provided], result.links) if parents else {}
    old = {name: dates[name] for name in parents & dates.keys() if dates[name] + _GRACE < today}
    eras = {
        name: min((old[parent], f"{parent} {result.version(parent)}") for parent in old.keys() & pin.via)
        for name, pin in sorted(free.items())
        if old.keys() & pin.via and pin.version and 0 < pin.version.major < _CALENDAR
    }
    for name, then in index.newest_before({name: date + _GRACE for name, (date, _) in eras.items()}).items():
        pin, limit, (date, parent) = free[name], f"<{then.major + 1}", eras[name]
        if pin.version and pin.version.major > then.major and not (goal.specifier(name) & limit).is_unsatisfiable():
            reason = f"{parent} requires it, and is from {date:%Y-%m}, over a year before that major version"
            yield _hold(pin, limit, "newer-than-its-user", reason)


def _is_outside(name: str, goal: Goal) -> bool:
    database = goal.database
    return name not in (*database.mined, *database.companions, *database.features.prebuilt)


def _hold(pin: Pin, limit: str, rule: str, reason: str) -> Exclusion:
    return Exclusion(Remedy(pin.name, SpecifierSet(limit)), pin.version, rule, reason)
