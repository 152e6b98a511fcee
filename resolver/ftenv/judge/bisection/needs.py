"""What the releases on the lines require of one another."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from ftenv.judge.bisection.lines import Lines, Step, steps_where
from ftenv.judge.planner.clash import Clash, Reason
from ftenv.judge.planner.lessons import Needs


class Demand(NamedTuple):
    """One package's requirement on another."""

    parent: str
    name: str
    specifier: str

    def is_met_by(self, step: Step) -> bool:
        """A source whose version is not known is taken to meet it."""
        if step is None:
            return False
        return step.version is None or SpecifierSet(self.specifier).contains(step.version, prereleases=True)


def demand_clashes(
    lines: Lines, listed: Mapping[Demand, int], seen: Mapping[Step, Needs], held: Collection[str]
) -> Iterator[Clash]:
    """Yield the steps that break a requirement.

    `listed` has the parent's steps that make each demand, by the database. What was `seen` installed replaces that.
    A demand that no step meets is no clash, as a trial fills it from the index, unless its package is `held`.
    """
    makers = defaultdict[Demand, int](int)
    for demand, steps in listed.items():
        makers[demand] = steps & ~steps_where(lines[demand.parent], seen.__contains__)
    for parent, line in lines.items():
        for position, step in enumerate(line):
            for name, specifier in seen.get(step, ()):
                makers[Demand(parent, name, specifier)] |= 1 << position

    for demand, steps in makers.items():
        if demand.name not in lines or demand.name == demand.parent:
            continue
        line = lines[demand.name]
        meeting = steps_where(line, demand.is_met_by)
        if meeting or demand.name in held:
            breaking = (1 << len(line)) - 1 & ~meeting
            cause = Reason("requirement", f"{demand.parent} requires {demand.name}{demand.specifier}")
            yield Clash({demand.parent: steps, demand.name: breaking}, cause)


def unmet_demands(stack: Mapping[str, Step], needs: Mapping[str, Needs]) -> set[Demand]:
    """Return the requirements, given by their parents' names, that the stack does not meet."""
    return {demand for demand in demands_in(needs) if not demand.is_met_by(stack.get(demand.name))}


def demands_in(needs: Mapping[str, Needs]) -> Iterable[Demand]:
    return [Demand(parent, name, specifier) for parent, own in needs.items() for name, specifier in own]
