"""From a goal to final pins: the search, relaxing if it fails, and what follows it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ftenv.core.errors import NoSolutionError
from ftenv.core.finding import Report
from ftenv.core.lock import Decision
from ftenv.core.pin import Pin
from ftenv.core.reporter import Reporter
from ftenv.core.solving import PackageIndex, Solver
from ftenv.judge.planner.attempt import Candidate
from ftenv.judge.planner.compiled import settle_compiled
from ftenv.judge.planner.decisions import decisions
from ftenv.judge.planner.goal import Goal
from ftenv.judge.planner.outsiders import steps_back
from ftenv.judge.planner.relax import Relaxation, relax
from ftenv.judge.planner.search import GaveUpError, Search
from ftenv.judge.planner.shipped import Shipped


@dataclass(frozen=True)
class Resolution:
    """The planner's answer to a goal."""

    pins: tuple[Pin, ...]
    """Every package, the provided ones too."""
    report: Report
    """All that the evaluator says of the pins. Only a fault in the run's own files can be an error."""
    decisions: tuple[Decision, ...]
    torch_links: tuple[str, ...]
    """The pages of PyTorch's index that hold pinned builds."""
    relaxed: tuple[str, ...]
    """The packages whose limits were changed."""
    source_builds: tuple[str, ...]
    """The packages that have no wheel for the target."""


@dataclass(frozen=True)
class Planner:
    solver: Solver
    index: PackageIndex
    torch_index: Callable[[], str]
    """Returns the address of PyTorch's index. Finding it can take a request, so it is called only when needed."""
    reporter: Reporter
    wheel_mirror: str | None = None
    """Where to look for prebuilt wheels, in place of their publishers' own releases."""
    advises: bool = True
    """Whether a failure is followed by more searches, for the smallest change to the user's limits that works."""

    def resolve(self, goal: Goal, *, may_relax: bool) -> Resolution:
        """Return the pins for `goal`, or raise NoSolutionError. `may_relax` lets the user's limits change."""
        changes: list[Decision] = []
        search = self._search(goal)
        try:
            result = search.run()
        except GaveUpError:
            raise
        except NoSolutionError as failure:
            relaxation = self._relaxation(goal, failure)
            if relaxation is None:
                raise
            if not may_relax:
                raise NoSolutionError(f"{failure}\n{_advice(goal, relaxation)}", failure.findings) from None
            changes = _changes(goal, relaxation)
            goal = relaxation.goal
            result = relaxation.result
            search = self._search(goal)

        result, unbuilt = self._with_outsiders_held_back(goal, result, search)
        wheels, how_compiled = settle_compiled(goal, result.pins, unbuilt, self.index, self.wheel_mirror)
        pins = tuple(wheels.get(pin.name, pin) for pin in result.pins)
        reasons = decisions(goal, replace(result, pins=pins))
        return Resolution(
            pins=pins,
            report=goal.judge(pins),
            decisions=(*changes, *reasons, *how_compiled),
            torch_links=result.links,
            relaxed=tuple(sorted(change.package for change in changes)),
            source_builds=tuple(sorted(unbuilt - wheels.keys())),
        )

    def _search(self, goal: Goal) -> Search:
        return Search(goal, self.solver, self.torch_index, self.reporter)

    def _relaxation(self, goal: Goal, failure: NoSolutionError) -> Relaxation | None:
        if not self.advises:
            return None
        return relax(goal, failure, lambda other: self._search(other).run(), self.reporter)

    def _with_outsiders_held_back(self, goal: Goal, result: Candidate, search: Search) -> tuple[Candidate, set[str]]:
        """Return the final answer, and those of its packages that have no wheel on the index."""
        if isinstance(self.solver, Shipped):
            unbuilt = self.solver.unbuilt(result.pins)
            if unbuilt is not None:  # each release was seen to train, so none need be held back
                return result, unbuilt

        unbuilt = self._unbuilt(goal, result)
        held = search.hold_back(result, steps_back(goal, result.pins, result.links, unbuilt, self.index))
        if held is result:
            return result, unbuilt
        return held, self._unbuilt(goal, held)

    def _unbuilt(self, goal: Goal, result: Candidate) -> set[str]:
        locked = [pin for pin in result.pins if pin not in goal.provided]
        return self.index.without_wheels(locked, result.links)


def _changes(goal: Goal, relaxation: Relaxation) -> list[Decision]:
    """Return a decision for each of the user's limits that was changed."""
    reason = f"changed by --relax, since {_describe_conflict(goal, relaxation)}"
    return [
        Decision(name, version, reason, instead_of=str(goal.specifier(name)))
        for name, version in relaxation.changes.items()
    ]


def _advice(goal: Goal, relaxation: Relaxation) -> str:
    """Return the lines that end a refusal: what conflicts, and what to change."""
    changes = []
    for name, version in relaxation.changes.items():
        if version:
            changes.append(f"{name}=={version} in place of {name}{goal.specifier(name)}")
        else:
            changes.append(f"no limit on {name}")
    return (
        f"smallest conflict: {_describe_conflict(goal, relaxation)}\n"
        f"smallest change: {', and '.join(changes)} (--relax applies it)"
    )


def _describe_conflict(goal: Goal, relaxation: Relaxation) -> str:
    limits = [f"{name}{goal.specifier(name)}" for name in relaxation.conflict]
    if not limits:
        return "the limits cannot all hold"
    if len(limits) == 1:
        return f"{limits[0]} cannot work here"
    return f"{', '.join(limits[:-1])} and {limits[-1]} cannot hold together"
