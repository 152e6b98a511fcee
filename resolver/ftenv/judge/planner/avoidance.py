"""When a warning may be avoided: only where that costs next to nothing."""

import datetime
from dataclasses import replace

from packaging.version import Version

from ftenv.core.finding import Report
from ftenv.core.versions import public, without_tags
from ftenv.database.stacks import CORE
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.planner.attempt import Candidate
from ftenv.judge.planner.goal import Exclusion, Goal

_SETBACK = datetime.timedelta(days=30)
_LOOKED_AT = 8


def promising(step: Exclusion, best: Candidate, goal: Goal) -> Exclusion | None:
    """`step`, narrowed to a release that the database says is better, so that no solve is spent in vain."""
    name, remedy = step.remedy.package, step.remedy
    if any(pin.name == name and pin.version == step.was for pin in goal.kept) or (
        name == "torch" and name in goal.freed
    ):
        return None
    if remedy.install or name not in goal.database.mined:
        return step
    limit = without_tags(remedy.specifier & goal.specifier(name) & best.attempt.limit(name))
    affordable = [each for each in limit.filter(goal.database.releases(name)) if _is_cheap(name, step.was, each, goal)]
    environment = goal.environment(best.pins)
    for release in sorted(affordable, reverse=True)[:_LOOKED_AT]:
        moved = replace(environment, packages={**environment.packages, name: release})
        report = evaluate(moved, goal.target, goal.database)
        # A new torch brings its own Triton.
        report = Report(tuple(each for each in report.findings if name != "torch" or "triton" not in each.packages))
        if _is_better(report, best.report):
            return replace(step, remedy=replace(remedy, specifier=remedy.specifier & f"<={release}"))
    return None


def is_gain(other: Candidate, best: Candidate, goal: Goal) -> bool:
    cheap = (_is_cheap(name, best.version(name), other.version(name), goal) for name in CORE)
    return _is_better(other.report, best.report) and all(cheap)


def _is_better(report: Report, before: Report) -> bool:
    return not report.errors and {each.id for each in report.warnings} < {each.id for each in before.warnings}


def _is_cheap(name: str, old: Version | None, new: Version | None, goal: Goal) -> bool:
    """A core package goes forwards, or a little way back; torch only to a default wheel of a known-good stack."""
    if name not in CORE or old is None or new is None or old == new:
        return True
    if name == "torch":
        return not (old.local or goal.latest) and any(new == stack.packages["torch"] for stack in goal.database.stacks)
    dates = goal.database.releases(name)
    then, now = dates.get(public(new)), dates.get(public(old))
    before = max((each for each in dates if each < public(old)), default=old)
    return new >= before or bool(then and now and now - then <= _SETBACK)
