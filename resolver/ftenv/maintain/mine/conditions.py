"""Conditions on which releases are installed, and their logic.

A release is known by its position among its package's releases, oldest first.
"""

from collections.abc import Callable, Iterable, Mapping

from packaging.version import Version

ReleasesByPackage = Mapping[str, tuple[Version, ...]]
InstallCondition = frozenset[tuple[str, frozenset[int]]]
"""It holds when each of these packages is at one of its listed positions."""

ABSENT = -1
"""The position of a package that is not installed."""
ALWAYS: InstallCondition = frozenset()
NEVER: InstallCondition = frozenset({("", frozenset())})


def one_of(package: str, positions: Iterable[int]) -> InstallCondition:
    """Return the condition that `package` is at one of these positions."""
    chosen = frozenset(positions)
    if not chosen:
        return NEVER
    return frozenset({(package, chosen)})


def releases_where(package: str, holds: Callable[[Version], bool], releases: ReleasesByPackage) -> InstallCondition:
    """Return the condition that `package` is installed, at a version for which `holds` is true."""
    positions = [position for position, version in enumerate(releases[package]) if holds(version)]
    return one_of(package, positions)


def both(first: InstallCondition, second: InstallCondition) -> InstallCondition:
    merged = dict(first)
    for package, positions in second:
        if package in merged:
            merged[package] &= positions
        else:
            merged[package] = positions
    if not all(merged.values()):
        return NEVER
    return frozenset(merged.items())


def implies(narrow: InstallCondition, wide: InstallCondition) -> bool:
    """Return whether `wide` holds whenever `narrow` does."""
    return both(wide, narrow) == narrow


def all_of(conditions: Iterable[InstallCondition | None]) -> InstallCondition | None:
    """Return the conditions together. One that is unknown (None) makes the result so, unless it can never hold."""
    result = ALWAYS
    has_unknown = False
    for condition in conditions:
        if condition is None:
            has_unknown = True
        else:
            result = both(result, condition)
    if has_unknown and result != NEVER:
        return None
    return result


def negation(condition: InstallCondition | None, releases: ReleasesByPackage) -> InstallCondition | None:
    """Return the opposite condition. That of one on several packages cannot be written, and so is unknown."""
    if condition == ALWAYS:
        return NEVER
    if condition == NEVER:
        return ALWAYS
    if condition is None or len(condition) > 1:
        return None
    [(package, positions)] = condition
    every_position = {ABSENT, *range(len(releases[package]))}
    return one_of(package, every_position - positions)
