"""Care for packages that the database knows nothing about: keeping them near in time to what they work with."""

import datetime
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from ftenv.core.finding import Remedy
from ftenv.core.pin import Pin
from ftenv.core.solving import PackageIndex
from ftenv.core.versions import pinned_version, public
from ftenv.judge.planner.goal import Exclusion, Goal

_GRACE = datetime.timedelta(days=365)
_CALENDAR = 2000  # a major version from here on is a year, and promises nothing


class _OldRelease(NamedTuple):
    """A release that another package should stay near to. The oldest sorts first."""

    date: datetime.date
    label: str


def steps_back(
    goal: Goal, pins: Sequence[Pin], links: tuple[str, ...], unbuilt: Collection[str], index: PackageIndex
) -> Iterator[Exclusion]:
    """Yield constraints that take back packages which neither the user nor the existing lock has fixed."""
    movable = {pin.name: pin for pin in pins if _may_move(pin, goal)}
    yield from _without_a_wheel([pin for pin in movable.values() if pin.name in unbuilt], goal, index)
    if goal.latest:
        return

    exempt = goal.upgrading.union(goal.database.packages.core)
    movable = {name: pin for name, pin in movable.items() if name not in exempt}
    yield from _too_new_for_the_stack(movable, pins, goal, index)
    old_pins = _old_pins(movable, pins, links, goal, index)
    yield from _too_new_for_an_old_pin(movable, old_pins, goal, index)


def _may_move(pin: Pin, goal: Goal) -> bool:
    is_fixed_by_user = pin.url or pinned_version(goal.specifier(pin.name))
    return not is_fixed_by_user and not goal.keeps(pin.name, pin.version)


def _without_a_wheel(pins: Iterable[Pin], goal: Goal, index: PackageIndex) -> Iterator[Exclusion]:
    """Take each source build back to a release of the same major version that has a wheel."""
    if index.indexes.no_binary:
        return
    for pin in pins:
        # One hash is an sdist and nothing else, which is seldom more than Python.
        if pin.version is None or len(pin.hashes) <= 1:
            continue
        older = goal.specifier(pin.name) & f"<{pin.version}"
        wheel = index.newest_wheel(f"{pin.name}{older}")
        if wheel and wheel.major == pin.version.major:
            yield _step_back(pin, f"<={wheel}", "needless-source-build", "that release has no wheel for the target")


def _too_new_for_the_stack(
    movable: Mapping[str, Pin], pins: Sequence[Pin], goal: Goal, index: PackageIndex
) -> Iterator[Exclusion]:
    """Take back each package that requires an outdated core package, since it was not tested with that."""
    oldest_base: dict[str, _OldRelease] = {}
    for pin in pins:
        base = _outdated_core_release(pin, goal)
        if base is None:
            continue
        for name in pin.via:
            if name in movable and _is_outside(name, goal):
                oldest_base[name] = min(base, oldest_base.get(name, base))

    for name, base in sorted(oldest_base.items()):
        pin = movable[name]
        newest_then = index.newest_before({name: base.date + _GRACE}).get(name)
        if newest_then is None or pin.version is None:
            continue
        limit = f"<={newest_then}"
        if newest_then < pin.version and _user_allows(name, limit, goal):
            reason = f"it builds on {base.label} of {base.date:%Y-%m}, so it is held to within a year of that"
            yield _step_back(pin, limit, "newer-than-the-stack", reason)


def _outdated_core_release(pin: Pin, goal: Goal) -> _OldRelease | None:
    """Return the pin's release if it is a core package's, and over a year older than the newest."""
    if pin.version is None or pin.name not in goal.database.packages.core:
        return None
    dates = goal.database.releases(pin.name)
    date = dates.get(public(pin.version))
    if date and date + _GRACE < max(dates.values()):
        return _OldRelease(date, f"{pin.name} {pin.version}")
    return None


def _old_pins(
    movable: Mapping[str, Pin], pins: Sequence[Pin], links: tuple[str, ...], goal: Goal, index: PackageIndex
) -> dict[str, _OldRelease]:
    """Return the outside packages that the user pinned to a release over a year old, and that require a movable one."""
    pinned = {name for name, limit in goal.specifiers.items() if pinned_version(limit) and _is_outside(name, goal)}
    parents = pinned & {parent for pin in movable.values() for parent in pin.via}
    if not parents:
        return {}

    today = goal.database.date or datetime.date.min
    dates = index.uploaded([pin for pin in pins if pin not in goal.provided], links)
    versions = {pin.name: pin.version for pin in pins}
    old = {}
    for name in parents & dates.keys():
        if dates[name] + _GRACE < today:
            old[name] = _OldRelease(dates[name], f"{name} {versions.get(name)}")
    return old


def _too_new_for_an_old_pin(
    movable: Mapping[str, Pin], old_pins: Mapping[str, _OldRelease], goal: Goal, index: PackageIndex
) -> Iterator[Exclusion]:
    """Take an old pin's requirements back to the major versions of its time.

    An old release could not foresee the major versions of its requirements, and seldom caps them.
    """
    oldest_parent: dict[str, _OldRelease] = {}
    for name, pin in sorted(movable.items()):
        parents = [old_pins[parent] for parent in pin.via if parent in old_pins]
        if parents and pin.version and 0 < pin.version.major < _CALENDAR:
            oldest_parent[name] = min(parents)

    days = {name: parent.date + _GRACE for name, parent in oldest_parent.items()}
    for name, newest_then in index.newest_before(days).items():
        pin = movable[name]
        parent = oldest_parent[name]
        limit = f"<{newest_then.major + 1}"
        if pin.version and pin.version.major > newest_then.major and _user_allows(name, limit, goal):
            reason = (
                f"{parent.label} requires it, and is from {parent.date:%Y-%m}, over a year before that major version"
            )
            yield _step_back(pin, limit, "newer-than-its-user", reason)


def _is_outside(name: str, goal: Goal) -> bool:
    database = goal.database
    return not (name in database.mined or name in database.companions or name in database.features.prebuilt)


def _user_allows(name: str, limit: str, goal: Goal) -> bool:
    return not (goal.specifier(name) & limit).is_unsatisfiable()


def _step_back(pin: Pin, limit: str, rule: str, reason: str) -> Exclusion:
    return Exclusion(Remedy(pin.name, SpecifierSet(limit)), was=pin.version, rule=rule, reason=reason)
