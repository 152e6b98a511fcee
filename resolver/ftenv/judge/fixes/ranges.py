"""Requirements on the packages whose releases the database does not list. Such a package is moved by a range."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from ftenv.core.finding import Remedy
from ftenv.core.versions import NEGATABLE, outside, release_of
from ftenv.judge.fixes.baseline import Baseline
from ftenv.judge.planner.catalog import CUDA_WHEELS
from ftenv.judge.planner.clash import Clash, Plan, Reason


class _Demand(NamedTuple):
    parent: str
    """Empty if it comes from a remedy or a rule."""
    specifier: str
    when: Mapping[str, int]
    """The values with which it is made."""
    is_new: bool
    """Whether only the moved release of `parent` makes it."""


class Ranges:
    """What one plan asks of those packages."""

    def __init__(self, installed: Baseline, plan: Plan, wanted: Collection[str], remedies: Iterable[Remedy]) -> None:
        """`wanted` are the ids of the findings to clear. Any other requirement that is already unmet is left."""
        self._installed = installed
        self._moved = set(installed.moved(plan))
        demands = defaultdict(list)
        for name, demand in self._all_demands(plan, remedies):
            is_binding = demand.is_new or not demand.parent or f"requirement-{demand.parent}-{name}" in wanted
            if is_binding or self._is_met(name, demand):
                demands[name].append(demand)

        unmet = {name for name, found in demands.items() if not all(self._is_met(name, each) for each in found)}
        # What a package requires now says nothing of the release that will replace it.
        self._demands = {name: [each for each in demands[name] if each.parent not in unmet] for name in sorted(unmet)}

    def conflicts(self) -> list[Clash]:
        """Return, for each package that no version would suit, the values that cause that."""
        clashes = []
        for name, demands in self._demands.items():
            if not _together(demands).is_unsatisfiable():
                continue
            core = list(demands)
            for demand in demands:
                others = [each for each in core if each is not demand]
                if _together(others).is_unsatisfiable():
                    core = others
            terms: dict[str, int] = {}
            for demand in core:
                for parent, mask in demand.when.items():
                    terms[parent] = terms.get(parent, mask) & mask
            clashes.append(Clash(terms, Reason("requirement", f"no {name} suits all that require it")))
        return clashes

    def to_install(self) -> dict[str, SpecifierSet]:
        """Return the ranges that a command must state. An installer heeds only the requirements of what it installs."""
        ranges = {}
        for name, demands in self._demands.items():
            is_brought = name not in self._installed.environment.packages and all(each.is_new for each in demands)
            comes_with_torch = "torch" in self._moved and name.startswith(CUDA_WHEELS)
            if not is_brought and not comes_with_torch:
                ranges[name] = _shortest(_together(demands))
        return ranges

    def _all_demands(self, plan: Plan, remedies: Iterable[Remedy]) -> Iterator[tuple[str, _Demand]]:
        installed = self._installed
        for parent, releases, name, specifier, extra in installed.catalog.declarations:
            if not extra and releases >> plan[parent] & 1 and self._takes_a_range(name):
                yield name, _Demand(parent, specifier, {parent: releases}, is_new=parent in self._moved)
        for parent, requirements in installed.subject.requirements.items():
            for requirement in requirements:
                if parent not in plan and self._takes_a_range(requirement.name):
                    yield requirement.name, _Demand(parent, str(requirement.specifier), {}, is_new=False)

        for remedy in remedies:
            yield remedy.package, _Demand("", str(remedy.specifier), {}, is_new=False)
        for name in self._moved:
            release = installed.domains[name].release(plan[name])
            if release and release.version is None:
                yield name, _Demand("", release.span, {name: 1 << plan[name]}, is_new=False)

    def _takes_a_range(self, name: str) -> bool:
        return takes_a_range(name, self._installed)

    def _is_met(self, name: str, demand: _Demand) -> bool:
        packages = self._installed.environment.packages
        if name not in packages:
            return False
        version = packages[name]
        if version is None or not demand.specifier:
            return True
        specifier = SpecifierSet(demand.specifier)
        return any(specifier.contains(reading, prereleases=True) for reading in (version, release_of(version)))


def takes_a_range(name: str, installed: Baseline) -> bool:
    is_listed = name in installed.subject.database.declared_packages
    return not is_listed and name not in installed.fixed and not installed.is_unknown(name)


def _together(demands: Sequence[_Demand]) -> SpecifierSet:
    return SpecifierSet(",".join(demand.specifier for demand in demands if demand.specifier))


def _shortest(span: SpecifierSet) -> SpecifierSet:
    """Return the same range without the clauses that the others imply."""
    clauses = sorted(set(map(str, span)))
    for clause in span:
        others = [each for each in clauses if each != str(clause)]
        can_be_negated = clause.operator in NEGATABLE and "+" not in clause.version
        if others and can_be_negated:
            (opposite,) = outside(SpecifierSet(str(clause)))
            if (opposite & ",".join(others)).is_unsatisfiable():
                clauses = others
    return SpecifierSet(",".join(clauses))
