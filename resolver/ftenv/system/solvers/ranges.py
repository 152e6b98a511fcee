"""From a range of versions as uv logs it to a PEP 440 specifier set.

uv writes a union of intervals, such as `>=1, <1.5 | >=1.5+`. A version that ends in `+` stands above all the local
builds of that release, so `>=2, <2+` is `==2`.
"""

import re
from dataclasses import dataclass
from itertools import pairwise

from packaging.version import VERSION_PATTERN, Version

_CLAUSE = re.compile(rf"(?P<operator>[<>]=?|==)(?P<version>{VERSION_PATTERN})(?P<above>\+)?", re.VERBOSE)
_START_OF_SERIES = re.compile(r"((?:\d+!)?(?:\d+\.)*)(\d+)\.dev0")
_LONGEST_HOLE = 20  # in series, each of which takes a clause


@dataclass(frozen=True)
class _Cut:
    """A place between versions: just below `version`, or just above it."""

    version: str
    above: bool

    @property
    def is_local(self) -> bool:
        return "+" in self.version


@dataclass(frozen=True)
class _Interval:
    start: _Cut | None
    end: _Cut | None


def specifier_text(text: str) -> str:
    """Return the specifier set that holds the range's versions, or the nearest one that holds more.

    It is empty for a range without limits, and for one in a notation that is not known.
    """
    try:
        intervals = [_interval(part) for part in text.split(" | ")]
    except ValueError:
        return ""
    clauses = _hull(intervals[0].start, intervals[-1].end)
    for lower, upper in pairwise(intervals):
        if lower.end and upper.start:
            clauses += _hole(lower.end, upper.start)
    return ",".join(clauses)


def _interval(text: str) -> _Interval:
    start = None
    end = None
    for part in text.split(", "):
        clause = _CLAUSE.fullmatch(part)
        if clause is None:
            raise ValueError(part)
        operator = clause["operator"]
        if operator in (">", ">=", "=="):
            start = _Cut(clause["version"], above=operator == ">" or bool(clause["above"]))
        if operator in ("<", "<=", "=="):
            end = _Cut(clause["version"], above=operator != "<" or bool(clause["above"]))
    return _Interval(start, end)


def _hull(start: _Cut | None, end: _Cut | None) -> list[str]:
    if start and end and _is_one_release(start, end):
        return [f"=={start.version}"]
    # PEP 440 orders by no local version, so such a limit takes in the whole release.
    clauses = []
    if start:
        operator = ">" if start.above and not start.is_local else ">="
        clauses.append(operator + start.version.partition("+")[0])
    if end:
        operator = "<=" if end.above or end.is_local else "<"
        clauses.append(operator + end.version.partition("+")[0])
    return clauses


def _hole(start: _Cut, end: _Cut) -> list[str]:
    """Return the clauses that leave out the versions between two cuts, or none if no clauses can."""
    if _is_one_release(start, end):
        return [f"!={start.version}"]
    first = _START_OF_SERIES.fullmatch(start.version)
    after = _START_OF_SERIES.fullmatch(end.version)
    if not first or not after or first[1] != after[1] or start.above or end.above:
        return []
    numbers = range(int(first[2]), int(after[2]))
    if len(numbers) > _LONGEST_HOLE:
        return []
    return [f"!={first[1]}{number}.*" for number in numbers]


def _is_one_release(start: _Cut, end: _Cut) -> bool:
    if start.above or not end.above:
        return False
    return start.version == end.version or Version(start.version) == Version(end.version)
