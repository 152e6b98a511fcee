"""A best-first search for the cheapest change that the evaluator has nothing new against."""

import heapq
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Finding, Remedy, Report
from ftenv.core.target import Target
from ftenv.database.database import Database
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.evaluator.requirements import is_declared
from ftenv.judge.evaluator.subject import Subject
from ftenv.judge.fixes.moves import Change, changed, moves

# In the units of a move's cost.
_LATER_REMEDY = 0.1
_NEW_WARNING = 0.3
_PROBLEM_LEFT = 1.5
_MOVED_ANYWAY = 0.25
"""The share of the cost that is paid for a package that the planned change already replaces."""


@dataclass(frozen=True, order=True)
class _Step:
    estimate: float
    order: int
    cost: float = field(compare=False)
    change: Change = field(compare=False)
    is_solution: bool = field(default=False, compare=False)


def smallest_change(
    findings: Iterable[Finding],
    environment: Environment,
    target: Target,
    database: Database,
    start: Mapping[str, Version] | None = None,
    tries: int = 400,
) -> Change | None:
    """Exact versions that clear `findings`, raise no new error and break no declared requirement.

    The result includes `start`, a change that is already planned, though it may move those packages again.
    None if there is none among the `tries` cheapest.
    """
    return _Search(tuple(findings), environment, target, database, dict(start or {})).run(tries)


def repair(
    findings: Iterable[Finding], environment: Environment, target: Target, database: Database
) -> tuple[Change, tuple[Finding, ...]]:
    """One change for as many of `findings` as can be cleared together, and which those are."""
    wanted = tuple(filter(is_about_versions, findings))
    if len(wanted) > 1 and (whole := smallest_change(wanted, environment, target, database)):
        return whole, wanted
    change: Change = {}
    cleared: tuple[Finding, ...] = ()
    for finding in wanted:
        if further := smallest_change([*cleared, finding], environment, target, database, change):
            change, cleared = further, (*cleared, finding)
    return change, cleared


def is_about_versions(finding: Finding) -> bool:
    """Including a wheel that does not suit the machine."""
    return finding.category in ("version", "hardware") and bool(finding.remedies or finding.packages == ("torch",))


def new_problems(old: Environment, new: Environment, target: Target, database: Database) -> list[Finding]:
    """The errors, and the unmet requirements, that only `new` has."""
    before = evaluate(old, target, database)
    return [finding for finding in evaluate(new, target, database).findings if _is_new(finding, before)]


class _Search:
    def __init__(
        self, findings: Sequence[Finding], environment: Environment, target: Target, database: Database, start: Change
    ) -> None:
        self._ids = _ids(findings)
        # The fix for a rule is for someone who uses its features.
        armed = (name for rule in database.rules if rule.id in self._ids for name in rule.when.features)
        self._environment = replace(environment, features=environment.features | database.features.expand(armed))
        self._target, self._database, self._start = target, database, start
        self._before = self._judge(self._after({}))
        now = self._judge(self._environment) if start else self._before
        made = {finding.id: finding.remedies for finding in now.findings}
        # One from a log may be beyond what the evaluator checks, and then only its remedies show that it is cleared.
        self._outside = [each for each in findings if each.id not in made or each.remedies not in ((), made[each.id])]

    def run(self, tries: int) -> Change | None:
        if not all(finding.remedies for finding in self._outside):
            return None
        order = itertools.count(1)
        steps, expanded = [_Step(0, 0, 0, {})], set()
        while steps:
            step = heapq.heappop(steps)
            if step.is_solution:
                return self._whole(step.change)
            if (tries := tries - 1) < 0:  # only solutions that were already found are still of use
                continue
            after = self._after(step.change)
            report = self._judge(after) if step.change else self._before
            problems = self._problems(report, self._whole(step.change))
            if not problems:
                cost = step.cost + _NEW_WARNING * len(_ids(report.warnings) - _ids(self._before.warnings))
                heapq.heappush(steps, _Step(cost, next(order), cost, step.change, is_solution=True))
                continue
            # Of the changes that move the same packages into the same trouble, only the cheapest is followed.
            if (state := (frozenset(step.change), _ids(problems))) in expanded:
                continue
            expanded.add(state)
            for name, version, price in self._ways_out(problems[0], after, step.change):
                cost = step.cost + price
                left = _PROBLEM_LEFT * sum(name not in problem.packages for problem in problems[1:])
                heapq.heappush(steps, _Step(cost + left, next(order), cost, step.change | {name: version}))
        return None

    def _whole(self, change: Change) -> Change:
        now = self._environment.packages
        return {name: version for name, version in (self._start | change).items() if version != now.get(name)}

    def _after(self, change: Change) -> Environment:
        return changed(self._environment, self._whole(change), self._target, self._database)

    def _judge(self, environment: Environment) -> Report:
        return evaluate(environment, self._target, self._database)

    def _problems(self, report: Report, change: Change) -> list[Finding]:
        found = [each for each in report.findings if each.id in self._ids or _is_new(each, self._before)]
        unmet = (each for each in self._outside if not any(_met(remedy, change) for remedy in each.remedies))
        return found + [finding for finding in unmet if finding.id not in _ids(found)]

    def _ways_out(self, problem: Finding, after: Environment, change: Change) -> Iterator[tuple[str, Version, float]]:
        remedies, subject = problem.remedies, Subject(after, self._target, self._database)
        names = [remedy.package for remedy in remedies if remedy.install or remedy.package in after.packages]
        for rank, name in enumerate(dict.fromkeys(names if remedies else problem.packages)):
            if name not in change:
                share = _MOVED_ANYWAY if name in self._start else 1
                for version, cost in moves(name, remedies, subject).items():
                    if not remedies or any(_met(remedy, {name: version}) for remedy in remedies):
                        yield name, version, cost * share + _LATER_REMEDY * rank


def _is_new(finding: Finding, before: Report) -> bool:
    if finding.severity == "error":
        return finding.id not in _ids(before.errors)
    return is_declared(finding) and finding.id not in _ids(before.findings)


def _met(remedy: Remedy, change: Change) -> bool:
    return remedy.package in change and remedy.specifier.contains(change[remedy.package], prereleases=True)


def _ids(findings: Iterable[Finding]) -> frozenset[str]:
    return frozenset(finding.id for finding in findings)
