"""Where the swept stacks, in the order of their days, go from passing a scenario to failing it, or back."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from ftenv.database.scenarios import SCENARIOS
from ftenv.database.sweeps import Boundary, SweptStack


class OutcomeChange(NamedTuple):
    scenario: str
    passing: SweptStack
    failing: SweptStack

    def is_bisected_by(self, boundary: Boundary) -> bool:
        own = (self.scenario, self.passing.release, self.failing.release)
        return own == (boundary.scenario, boundary.passing, boundary.failing)


def outcome_changes(stacks: Iterable[SweptStack]) -> list[OutcomeChange]:
    """Return the changes, oldest first. Of scenarios that change together with one error, only the first is given."""
    in_order = sorted(stacks, key=lambda stack: stack.day)
    distinct: dict[tuple[str, str, str], OutcomeChange] = {}
    for scenario in SCENARIOS:
        for change in _changes_of(scenario, in_order):
            error_without_figures = re.sub(r"[\d.]+", "", change.failing.failed[scenario])
            distinct.setdefault((change.passing.release, change.failing.release, error_without_figures), change)
    return sorted(distinct.values(), key=lambda change: max(change.passing.day, change.failing.day))


def _changes_of(scenario: str, stacks: Iterable[SweptStack]) -> Iterator[OutcomeChange]:
    """A stack that skipped the scenario says nothing of it."""
    tried = [stack for stack in stacks if stack.outcome(scenario) is not None]
    for earlier, later in pairwise(tried):
        if earlier.outcome(scenario) and not later.outcome(scenario):
            yield OutcomeChange(scenario, passing=earlier, failing=later)
        if later.outcome(scenario) and not earlier.outcome(scenario):
            yield OutcomeChange(scenario, passing=later, failing=earlier)
