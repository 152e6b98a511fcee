"""Where the swept stacks, in the order of their days, go from passing a scenario to failing it, or back."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from ftenv.database.scenarios import SCENARIOS
from ftenv.database.sweeps import Boundary, SweptStack, parse_pins
from ftenv.system.smoke.verdict import failure_kind


class OutcomeChange(NamedTuple):
    scenario: str
    passing: SweptStack
    failing: SweptStack

    @property
    def error(self) -> str:
        """Why the one stack fails, without the figures."""
        return failure_kind(self.failing.failed[self.scenario])

    def is_bisected_by(self, boundary: Boundary, stacks: Iterable[SweptStack]) -> bool:
        """Return whether the boundary is its own, or lies between its stacks and was found for the same error."""
        if boundary.scenario != self.scenario:
            return False
        if (boundary.passing, boundary.failing) == (self.passing.release, self.failing.release):
            return True
        failed = [stack for stack in stacks if stack.release == boundary.failing and self.scenario in stack.failed]
        is_same_error = any(failure_kind(stack.failed[self.scenario]) == self.error for stack in failed)
        return is_same_error and self._crosses(boundary)

    def _crosses(self, boundary: Boundary) -> bool:
        good = parse_pins(boundary.good)
        bad = parse_pins(boundary.bad)
        for name in good.keys() | bad.keys():
            way = [self.passing.packages.get(name), good.get(name), bad.get(name), self.failing.packages.get(name)]
            versions = [version for version in way if version]
            if versions != way or versions not in (sorted(versions), sorted(versions, reverse=True)):
                return False
        return True


def outcome_changes(stacks: Iterable[SweptStack]) -> list[OutcomeChange]:
    """Return the changes, oldest first. Of scenarios that change together with one error, only the first is given."""
    in_order = sorted(stacks, key=lambda stack: stack.day)
    distinct: dict[tuple[str, str, str], OutcomeChange] = {}
    for scenario in SCENARIOS:
        for change in _changes_of(scenario, in_order):
            distinct.setdefault((change.passing.release, change.failing.release, change.error), change)
    return sorted(distinct.values(), key=lambda change: max(change.passing.day, change.failing.day))


def _changes_of(scenario: str, stacks: Iterable[SweptStack]) -> Iterator[OutcomeChange]:
    """A stack that skipped the scenario says nothing of it."""
    tried = [stack for stack in stacks if stack.outcome(scenario) is not None]
    for earlier, later in pairwise(tried):
        if earlier.outcome(scenario) and not later.outcome(scenario):
            yield OutcomeChange(scenario, passing=earlier, failing=later)
        if later.outcome(scenario) and not earlier.outcome(scenario):
            yield OutcomeChange(scenario, passing=later, failing=earlier)
