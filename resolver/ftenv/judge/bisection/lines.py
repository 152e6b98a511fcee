"""Each package's way from the good stack to the bad one."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from packaging.version import Version

from ftenv.core.pin import Pin
from ftenv.core.versions import public
from ftenv.judge.planner.domain import mask_of

Step: TypeAlias = Pin | None
"""None is the package's absence."""
Line: TypeAlias = tuple[Step, ...]
"""The good end first and the bad end last, so a downgrade goes down. A package that did not move has one step."""
Lines: TypeAlias = Mapping[str, Line]
Point: TypeAlias = Mapping[str, Step]
"""One stack: a step of each line."""


def line_between(good: Step, bad: Step, releases: Iterable[Version] = ()) -> Line:
    """Return the line from `good` to `bad`, with those of `releases` that lie between the two."""
    if (good and good.requirement) == (bad and bad.requirement):
        return (bad,)
    span = span_between(good, bad)
    if span is None:
        return (good, bad)
    assert good
    low, high = span
    inside = [version for version in releases if low < public(version) < high]
    is_downgrade = good.version is not None and public(good.version) == high
    steps = [Pin(good.name, version) for version in sorted(inside, reverse=is_downgrade)]
    return (good, *steps, bad)


def span_between(good: Step, bad: Step) -> tuple[Version, Version] | None:
    """Return the lower and the higher of two releases, or None if there can be none between the steps."""
    if not (good and good.version and bad and bad.version):
        return None
    low, high = sorted([public(good.version), public(bad.version)])
    return (low, high) if low < high else None


def steps_where(line: Line, test: Callable[[Step], object]) -> int:
    """Return the mask of the steps that pass `test`."""
    return mask_of(position for position, step in enumerate(line) if test(step))


def differing(one: Point, other: Point) -> list[str]:
    return [name for name in one if one[name] != other[name]]
