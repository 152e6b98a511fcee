"""From a goal to final pins: the search, relaxing if it fails, and what follows it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ftenv.core.errors import NoSolutionError
from ftenv.core.lock import Decision
from ftenv.core.solving import PackageIndex, Solver
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.planner.attempt import Candidate
from ftenv.judge.planner.compiled import settle
from ftenv.judge.planner.decisions import decisions
from ftenv.judge.planner.goal import Goal
from ftenv.judge.planner.outsiders import holds
from ftenv.judge.planner.relax import Relaxation, relax
from ftenv.judge.planner.search import GaveUpError, Search
from ftenv.judge.planner.shipped import Shipped


@dataclass(frozen=True)
class Resolution:
    result: Candidate
    decisions: tuple[Decision, ...]
    relaxed: tuple[str, ...]
    source_builds: tuple[str, ...]


@dataclass(frozen=True)
class Planner:
    engine: Solver
    uv: PackageIndex
    torch_index: Callable[[], str]
    wheel_mirror: str | None = None
    advises: bool = True

    def resolve(self, goal: Goal, *, may_relax: bool) -> Resolution:
        changed: list[Decision] = []
        search = self._search(goal)
        try:
            result = search.run()
        except GaveUpError:
            raise
        except NoSolutionError as failure:
            way = relax(goal, failure, lambda other: self._search(other).run()) if self.advises else None
            if way is None:
                raise
            if not may_relax:
                raise NoSolutionError(f"{failure}\n{_advice(goal, way)}", failure.findings) from None
            reason = f"changed by --relax, since {_conflict(goal, way)}"
            changed = [Decision(name, new, reason, str(goal.specifier(name))) for name, new in way.changes.items()]
            goal, result, search = way.goal, way.result, self._search(way.goal)
        unbuilt = self.engine.unbuilt(result.pins) if isinstance(self.engine, Shipped) else None
        if unbuilt is None:  # otherwise each release was seen to train, and none need be held back
            unbuilt = self._unbuilt(goal, result)
            if (held := search.holding(result, holds(goal, result, unbuilt, self.uv))) is not result:
                result, unbuilt = held, self._unbuilt(goal, held)
        compiled = dict(settle(goal, result, unbuilt, self.uv, self.wheel_mirror))
        if wheels := {pin.name: pin for pin in compiled if pin.url}:
            pins = tuple(wheels.get(pin.name, pin) for pin in result.pins)
            result = replace(result, pins=pins, report=evaluate(goal.environment(pins), goal.target, goal.database))
        return Resolution(
            result,
            (*changed, *decisions(goal, result), *compiled.values()),
            tuple(sorted(each.package for each in changed)),
            tuple(sorted(unbuilt - wheels.keys())),
        )

    def _search(self, goal: Goal) -> Search:
        return Search(goal, self.engine, self.torch_index)

    def _unbuilt(self, goal: Goal, result: Candidate) -> set[str]:
        return self.uv.without_wheels([pin for pin in result.pins if pin not in goal.provided], result.links)


def _conflict(goal: Goal, way: Relaxation) -> str:
    if not way.conflict:
        return "the limits cannot all hold"
    *others, last = (f"{name}{goal.specifier(name)}" for name in way.conflict)
    return f"{', '.join(others)} and {last} cannot hold together" if others else f"{last} cannot work here"


def _advice(goal: Goal, way: Relaxation) -> str:
    changes = ", and ".join(
        f"{name}=={new} in place of {name}{goal.specifier(name)}" if new else f"no limit on {name}"
        for name, new in way.changes.items()
    )
    return f"smallest conflict: {_conflict(goal, way)}\nsmallest change: {changes} (--relax applies it)"
