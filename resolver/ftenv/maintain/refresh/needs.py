"""Turning a release's Requires-Dist lines into the rows of `declared/`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby, product

from msgspec.structs import replace
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ftenv.core.errors import FtenvError
from ftenv.core.target import Arch
from ftenv.database.declared import Need
from ftenv.maintain.refresh.markers import Alternatives, extras_in, format_marker, remainder

_WILDCARD_AFTER_ORDERING = re.compile(r"([<>]=?\s*\d+(?:\.\d+)*)\.?\*")
_ORDER_OF_OPERATORS = ("===", "==", "~=", ">=", ">", "!=", "<=", "<")


LinesByPython = Mapping[int, Sequence[str]]
"""The Requires-Dist lines of each wheel for one architecture, by the lowest minor version of Python that it fits."""


def needs_of(lines_by_arch: Mapping[Arch, LinesByPython]) -> set[Need]:
    """Return one release's needs, with `releases` empty. One that only some wheels have says which in its marker."""
    arches = defaultdict[tuple[Need, Alternatives], set[Arch]](set)
    for arch, lines_by_python in lines_by_arch.items():
        for need_and_marker in _needs_on(arch, lines_by_python):
            arches[need_and_marker].add(arch)

    needs = set()
    for (need, marker), found_on in arches.items():
        only_on = None if found_on == lines_by_arch.keys() else min(found_on)
        needs.add(replace(need, marker=format_marker(marker, only_on)))
    return needs


def normalize_specifier(text: str) -> str:
    """Return a specifier without spaces, and with its lower bound first. Raises InvalidSpecifier."""
    clauses = sorted(
        SpecifierSet(_repair(text)), key=lambda each: (_ORDER_OF_OPERATORS.index(each.operator), str(each))
    )
    return ",".join(dict.fromkeys(map(str, clauses)))


def _needs_on(arch: Arch, lines_by_python: LinesByPython) -> Iterator[tuple[Need, Alternatives]]:
    pythons = defaultdict[tuple[Need, Alternatives], set[int]](set)
    for minor, lines in lines_by_python.items():
        for line in lines:
            for need_and_marker in _read_line(line, arch):
                pythons[need_and_marker].add(minor)

    for (need, marker), found_on in pythons.items():
        ranges = _python_ranges(sorted(lines_by_python), found_on)
        yield need, tuple(comparisons + bounds for comparisons, bounds in product(marker, ranges))


def _python_ranges(minors: Sequence[int], chosen: set[int]) -> Iterator[tuple[str, ...]]:
    """Yield the bounds of each run of chosen minor versions. The first and the last of `minors` are open-ended."""
    for is_chosen, group in groupby(minors, key=lambda minor: minor in chosen):
        if not is_chosen:
            continue
        run = list(group)
        later = [minor for minor in minors if minor > run[-1]]
        bounds = []
        if run[0] != minors[0]:
            bounds.append(f'python_version >= "3.{run[0]}"')
        if later:
            bounds.append(f'python_version < "3.{later[0]}"')
        yield tuple(bounds)


def _repair(text: str) -> str:
    """Read `>=1.9.*`, which old releases have and the standard forbids, as `>=1.9`. So does uv."""
    return _WILDCARD_AFTER_ORDERING.sub(r"\1", text)


@cache
def _read_line(line: str, arch: Arch) -> tuple[tuple[Need, Alternatives], ...]:
    try:
        requirement = Requirement(_repair(line))
    except InvalidRequirement:
        if "extra" in line.partition(";")[2]:  # no installer could use this line, and the release works without it
            return ()
        raise FtenvError(f"cannot read the requirement {line!r}") from None
    if requirement.url:
        return ()
    need = Need(
        name=canonicalize_name(requirement.name),
        releases="",
        specifier=normalize_specifier(str(requirement.specifier)),
        extras=_normalized(requirement.extras),
    )
    marker = str(requirement.marker or "")
    return tuple((replace(need, under=extra), rest) for extra, rest in _conditions(marker, arch))


def _conditions(marker: str, arch: Arch) -> Iterator[tuple[str, Alternatives]]:
    """Yield each extra under which the marker can hold ("" for none), with the rest of the marker."""
    without_extra = remainder(marker, arch, "")
    if without_extra:
        yield "", without_extra
    for extra in extras_in(marker):
        rest = remainder(marker, arch, extra)
        if rest and rest != without_extra:
            yield extra, rest


def _normalized(extras: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({canonicalize_name(extra) for extra in extras}))
