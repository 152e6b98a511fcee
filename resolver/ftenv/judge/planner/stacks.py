"""Known-good stacks as starting points, and as proof."""

from collections.abc import Collection, Mapping, Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.pin import Pin
from ftenv.core.versions import public, without_tags
from ftenv.database.database import Database
from ftenv.database.stacks import Stack

# accelerate, peft and trl follow transformers closely, so its era counts for more than the others'.
_WEIGHTS = {"transformers": 3}


def nearest_stack(database: Database, specifiers: Mapping[str, SpecifierSet], torch: SpecifierSet) -> Stack | None:
    """Return the stack closest to the user's limits on core packages, and then to the `torch` that can run.

    Of equally near ones, one that failed nothing is taken, and then the newest.
    """
    core = database.packages.core
    limits = {name: _allowed(database, name, specifiers[name]) for name in core if name in specifiers}
    runnable = _allowed(database, "torch", torch)
    weightiest_first = sorted(core, key=lambda name: name not in _WEIGHTS)

    def distance(stack: Stack) -> tuple[int, int, bool]:
        from_limits = 0
        for name, allowed in limits.items():
            from_limits += _WEIGHTS.get(name, 1) * _days_away(database, stack, name, allowed)
        from_torch = _days_away(database, stack, "torch", runnable)
        return from_limits, from_torch, stack.is_flawed

    def versions(stack: Stack) -> list[Version]:
        return [stack.packages.get(name, Version("0")) for name in weightiest_first]

    newest_first = sorted(database.stacks, key=versions, reverse=True)
    return min(newest_first, key=distance, default=None)


def newest_torch(database: Database, start: Stack, limit: SpecifierSet) -> Version:
    """Return the newest allowed torch, capped at the newest that so old a transformers trained on without a failure."""
    transformers = start.packages.get("transformers", Version("0"))
    ceiling = public(start.packages["torch"])
    for stack in database.stacks:
        is_as_old = stack.packages.get("transformers", transformers) <= transformers
        if is_as_old and not stack.is_flawed:
            ceiling = max(ceiling, public(stack.packages["torch"]))
    allowed = _allowed(database, "torch", limit)
    return max((release for release in allowed if release <= ceiling), default=ceiling)


def matching_stack(stacks: Sequence[Stack], pins: Sequence[Pin], covered: Collection[str]) -> Stack | None:
    """Return a stack that has each of the lock's `covered` packages at exactly the locked version and build."""
    judged = [pin for pin in pins if pin.name in covered]
    for stack in stacks:
        if all(not pin.url and stack.packages.get(pin.name) == pin.version for pin in judged):
            return stack
    return None


def _allowed(database: Database, package: str, limit: SpecifierSet) -> list[Version]:
    """Return the known releases within `limit`; if there are none, the one at the end that it lies beyond."""
    known = sorted(database.releases(package))
    if not known:
        return []
    limit = without_tags(limit)
    if within := list(limit.filter(known)):
        return within
    is_below_all = (limit & f">={known[0]}").is_unsatisfiable()
    return [known[0]] if is_below_all else [known[-1]]


def _days_away(database: Database, stack: Stack, package: str, allowed: Sequence[Version]) -> int:
    """Return 0 if the stack's version is allowed; else 1, plus the days between it and the nearest that is."""
    version = stack.packages.get(package)
    if version is None or not allowed or public(version) in allowed:
        return 0
    dates = database.releases(package)
    own_date = dates.get(public(version), dates[max(dates)])
    return 1 + min(abs((dates[release] - own_date).days) for release in allowed)
