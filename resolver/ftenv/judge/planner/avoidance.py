"""When a warning may be avoided: only where that costs next to nothing."""

import datetime
from dataclasses import replace

from packaging.version import Version

from ftenv.core.finding import Report
from ftenv.core.versions import public, without_tags
from ftenv.judge.planner.attempt import Candidate
from ftenv.judge.planner.goal import Exclusion, Goal

_MAX_SETBACK = datetime.timedelta(days=30)
_MAX_RELEASES_JUDGED = 8


def promising(exclusion: Exclusion, best: Candidate, goal: Goal) -> Exclusion | None:
    """Return `exclusion`, narrowed to a release that the database says is better, so that no solve is wasted.

    Return None if there is no such release, or if the package is not to move for a warning.
    """
    remedy = exclusion.remedy
    name = remedy.package
    if goal.keeps(name, exclusion.was):
        return None
    if name == "torch" and name in goal.upgrading:
        return None
    if remedy.install or name not in goal.database.mined:
        return exclusion

    limit = without_tags(remedy.specifier & goal.specifier(name) & best.attempt.limit(name))
    allowed = limit.filter(goal.database.releases(name))
    cheap = [release for release in allowed if _is_cheap(name, exclusion.was, release, goal)]
    for release in sorted(cheap, reverse=True)[:_MAX_RELEASES_JUDGED]:
        if _is_better(_report_if_moved(name, release, best, goal), best.report):
            narrowed = replace(remedy, specifier=remedy.specifier & f"<={release}")
            return replace(exclusion, remedy=narrowed)
    return None


def is_gain(other: Candidate, best: Candidate, goal: Goal) -> bool:
    """Return whether `other` has fewer warnings than `best`, at little cost to any core package."""
    if not _is_better(other.report, best.report):
        return False
    core = goal.database.packages.core
    return all(_is_cheap(name, best.version(name), other.version(name), goal) for name in core)


def _report_if_moved(name: str, release: Version, best: Candidate, goal: Goal) -> Report:
    """Return the objections to `best` with one package at another release."""
    environment = goal.environment(best.pins)
    moved = replace(environment, packages={**environment.packages, name: release})
    findings = goal.objections(moved).findings
    if name == "torch":  # a new torch brings its own Triton
        findings = tuple(finding for finding in findings if "triton" not in finding.packages)
    return Report(findings)


def _is_better(report: Report, before: Report) -> bool:
    """Return whether `report` has no error, no new warning, and at least one warning fewer."""
    warnings_now = {warning.id for warning in report.warnings}
    warnings_before = {warning.id for warning in before.warnings}
    return not report.errors and warnings_now < warnings_before


def _is_cheap(name: str, old: Version | None, new: Version | None, goal: Goal) -> bool:
    """Return whether a move is worth making for a warning.

    A core package may go forwards, or a little way back. torch may go only to a known-good stack's default wheel.
    """
    database = goal.database
    if name not in database.packages.core or old is None or new is None or old == new:
        return True
    if name == "torch":
        if old.local or goal.latest:
            return False
        return any(new == stack.packages["torch"] for stack in database.stacks)

    dates = database.releases(name)
    one_back = max((release for release in dates if release < public(old)), default=old)
    if new >= one_back:
        return True
    old_date = dates.get(public(old))
    new_date = dates.get(public(new))
    if old_date is None or new_date is None:
        return False
    return old_date - new_date <= _MAX_SETBACK
