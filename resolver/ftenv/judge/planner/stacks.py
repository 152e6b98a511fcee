"""Known-good stacks as starting points, and as proof."""

from collections.abc import Collection, Mapping, Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.pin import Pin
from ftenv.core.versions import public, without_tags
from ftenv.database.database import Database
from ftenv.database.stacks import CORE, Stack

# accelerate, peft and trl follow transformers closely, so its era counts for more than the others'.
_WEIGHTS = {"transformers": 3}


def nearest_stack(database: Database, specifiers: Mapping[str, SpecifierSet], torch: SpecifierSet) -> Stack | None:
    """The stack closest to the user's limits on core packages; then to the `torch` that can run.

    Of equally near ones, one that failed nothing; then the newest.
    """
    limits = {name: _allowed(database, name, specifiers[name]) for name in CORE if name in specifiers}
    runnable = _allowed(database, "torch", torch)

    def remoteness(stack: Stack) -> tuple[int, int, bool]:
        days = (_WEIGHTS.get(name, 1) * _days(database, stack, name, allowed) for name, allowed in limits.items())
        return sum(days), _days(database, stack, "torch", runnable), stack.is_flawed

    def age(stack: Stack) -> list[Version]:
        order = sorted(CORE, key=lambda name: name not in _WEIGHTS)
        return [stack.packages.get(name, Version("0")) for name in order]

    return min(sorted(database.stacks, key=age, reverse=True), key=remoteness, default=None)


def _allowed(database: Database, package: str, limit: SpecifierSet) -> list[Version]:
    """The known releases within `limit`; if there are none, the one at the end that it lies beyond."""
    known, limit = sorted(database.releases(package)), without_tags(limit)
    if not known or (within := list(limit.filter(known))) == known:
        return known
    return within or [known[0] if (limit & f">={known[0]}").is_unsatisfiable() else known[-1]]


def _days(database: Database, stack: Stack, package: str, allowed: Sequence[Version]) -> int:
    """0 if the stack's version is allowed; else 1, plus the days between it and the nearest that is."""
    version, dates = stack.packages.get(package), database.releases(package)
    if version is None or not allowed or public(version) in allowed:
        return 0
    own = dates.get(public(version), dates[max(dates)])
    return 1 + min(abs((dates[each] - own).days) for each in allowed)


def newest_torch(database: Database, start: Stack, limit: SpecifierSet) -> Version:
    """An old transformers needs no old torch: the newest in `limit`, up to one on which it failed nothing."""
    era = start.packages.get("transformers", Version("0"))
    as_old = [stack for stack in database.stacks if stack.packages.get("transformers", era) <= era]
    ceiling = max(
        public(stack.packages["torch"]) for stack in (start, *as_old) if stack is start or not stack.is_flawed
    )
    return max((each for each in _allowed(database, "torch", limit) if each <= ceiling), default=ceiling)


def matching_stack(stacks: Sequence[Stack], pins: Sequence[Pin], covered: Collection[str]) -> Stack | None:
    """A stack that has each of the lock's `covered` packages at exactly the locked version and build."""
    judged = [pin for pin in pins if pin.name in covered]

    def matches(stack: Stack) -> bool:
        return all(not pin.url and stack.packages.get(pin.name) == pin.version for pin in judged)

    return next(filter(matches, stacks), None)
