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
    """A change that waits to be tried. The lowest estimate goes first, and of equal ones the earliest."""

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
    """Return exact versions that clear `findings`, raise no new error and break no declared requirement.

    The result includes `start`, a change that is already planned, though it may move those packages again.
    It is None if there is none among the `tries` cheapest.
    """
    search = _Search(tuple(findings), environment, target, database, dict(start or {}))
    return search.run(tries)


def repair(
    findings: Iterable[Finding], environment: Environment, target: Target, database: Database
) -> tuple[Change, tuple[Finding, ...]]:
    """Return one change for as many of `findings` as can be cleared together, and which those are."""
    wanted = tuple(finding for finding in findings if is_about_versions(finding))
    if len(wanted) > 1:
        for_all = smallest_change(wanted, environment, target, database)
        if for_all:
            return for_all, wanted
    change: Change = {}
    cleared: list[Finding] = []
    for finding in wanted:
        further = smallest_change([*cleared, finding], environment, target, database, start=change)
        if further:
            change = further
            cleared.append(finding)
    return change, tuple(cleared)


def is_about_versions(finding: Finding) -> bool:
    """Return whether other versions may clear the finding. That includes a wheel that does not suit the machine."""
    if finding.category not in ("version", "hardware"):
        return False
    return bool(finding.remedies) or finding.packages == ("torch",)


def new_problems(old: Environment, new: Environment, target: Target, database: Database) -> list[Finding]:
    """Return the errors, and the unmet requirements, that only `new` has."""
    before = _evaluate_versions(old, target, database)
    after = _evaluate_versions(new, target, database)
    return [finding for finding in after.findings if _is_new(finding, before)]


def _evaluate_versions(environment: Environment, target: Target, database: Database) -> Report:
    """Evaluate without the checks of a run. Their findings have no remedies, so they would only block a fix."""
    return evaluate(environment, target, database, run_checks=False)


class _Search:
    def __init__(
        self, findings: Sequence[Finding], environment: Environment, target: Target, database: Database, start: Change
    ) -> None:
        self._ids = _ids(findings)
        self._environment = _using_features_of_rules(self._ids, environment, database)
        self._target = target
        self._database = database
        self._start = start
        self._order = itertools.count()
        self._queue: list[_Step] = []
        self._before = self._judge(self._after({}))
        as_it_stands = self._judge(self._environment) if start else self._before
        self._unchecked = _beyond_the_evaluator(findings, as_it_stands)

    def run(self, tries: int) -> Change | None:
        if not all(finding.remedies for finding in self._unchecked):
            return None
        self._push({}, cost=0)
        expanded = set()
        while self._queue:
            step = heapq.heappop(self._queue)
            if step.is_solution:
                return self._whole(step.change)
            if tries <= 0:  # only solutions that were already found are still of use
                continue
            tries -= 1
            after = self._after(step.change)
            report = self._judge(after) if step.change else self._before
            problems = self._problems(report, self._whole(step.change))
            if not problems:
                new_warnings = _ids(report.warnings) - _ids(self._before.warnings)
                self._push(step.change, cost=step.cost + _NEW_WARNING * len(new_warnings), is_solution=True)
                continue
            # Of the changes that move the same packages into the same trouble, only the cheapest is followed.
            state = (frozenset(step.change), _ids(problems))
            if state not in expanded:
                expanded.add(state)
                self._expand(step, problems, after)
        return None

    def _push(self, change: Change, *, cost: float, cost_left: float = 0, is_solution: bool = False) -> None:
        step = _Step(cost + cost_left, next(self._order), cost, change, is_solution)
        heapq.heappush(self._queue, step)

    def _expand(self, step: _Step, problems: Sequence[Finding], after: Environment) -> None:
        """Queue the step's change with each further move that may clear the first problem."""
        first, *others = problems
        for name, version, price in self._ways_out(first, after, step.change):
            untouched = [problem for problem in others if name not in problem.packages]
            self._push(step.change | {name: version}, cost=step.cost + price, cost_left=_PROBLEM_LEFT * len(untouched))

    def _whole(self, change: Change) -> Change:
        """Return the change on top of the planned one, without what is installed already."""
        installed = self._environment.packages
        combined = self._start | change
        return {name: version for name, version in combined.items() if version != installed.get(name)}

    def _after(self, change: Change) -> Environment:
        return changed(self._environment, self._whole(change), self._target, self._database)

    def _judge(self, environment: Environment) -> Report:
        return _evaluate_versions(environment, self._target, self._database)

    def _problems(self, report: Report, change: Change) -> list[Finding]:
        """Return the findings that the change leaves uncleared, and those that it causes."""
        problems = [finding for finding in report.findings if finding.id in self._ids or _is_new(finding, self._before)]
        reported = _ids(problems)
        for finding in self._unchecked:
            if finding.id not in reported and not _meets_any(finding.remedies, change):
                problems.append(finding)
        return problems

    def _ways_out(self, problem: Finding, after: Environment, change: Change) -> Iterator[tuple[str, Version, float]]:
        """Yield each package and version that may clear the problem, with the price of moving there."""
        subject = Subject(after, self._target, self._database)
        for rank, name in enumerate(_movable(problem, after)):
            if name in change:
                continue
            share = _MOVED_ANYWAY if name in self._start else 1
            for version, cost in moves(name, problem.remedies, subject).items():
                if not problem.remedies or _meets_any(problem.remedies, {name: version}):
                    yield name, version, cost * share + _LATER_REMEDY * rank


def _using_features_of_rules(ids: frozenset[str], environment: Environment, database: Database) -> Environment:
    """Return the environment with these rules' features in use, since a rule's fix is for someone who uses them."""
    features = set(environment.features)
    for rule in database.rules:
        if rule.id in ids:
            features |= database.features.expand(rule.when.features)
    return replace(environment, features=frozenset(features))


def _beyond_the_evaluator(findings: Sequence[Finding], report: Report) -> list[Finding]:
    """Return the findings that the evaluator does not make, as may be those from a log.

    Only their remedies can show that they are cleared.
    """
    evaluated = {finding.id: finding.remedies for finding in report.findings}
    beyond = []
    for finding in findings:
        is_evaluated = finding.id in evaluated and finding.remedies in ((), evaluated[finding.id])
        if not is_evaluated:
            beyond.append(finding)
    return beyond


def _movable(problem: Finding, environment: Environment) -> list[str]:
    """Return the packages that may be moved for the problem, the least invasive first."""
    if problem.remedies:
        names = [each.package for each in problem.remedies if each.install or each.package in environment.packages]
    else:
        names = list(problem.packages)
    return list(dict.fromkeys(names))


def _is_new(finding: Finding, before: Report) -> bool:
    if finding.severity == "error":
        return finding.id not in _ids(before.errors)
    return is_declared(finding) and finding.id not in _ids(before.findings)


def _meets_any(remedies: Iterable[Remedy], change: Change) -> bool:
    return any(
        remedy.package in change and remedy.specifier.contains(change[remedy.package], prereleases=True)
        for remedy in remedies
    )


def _ids(findings: Iterable[Finding]) -> frozenset[str]:
    return frozenset(finding.id for finding in findings)
