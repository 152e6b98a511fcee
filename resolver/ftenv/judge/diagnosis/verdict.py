"""Weighing the hypotheses: which of them accounts for the failure, and which were only noticed."""

from collections.abc import Iterator
from dataclasses import replace

from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Finding, Report
from ftenv.core.target import Target
from ftenv.core.versions import public
from ftenv.database.database import Database
from ftenv.database.symptoms import Confidence
from ftenv.judge.code.installed import is_of_installed_source
from ftenv.judge.diagnosis.aborts import aborts
from ftenv.judge.diagnosis.batches import batch_arithmetic
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Cause, Hypothesis
from ftenv.judge.diagnosis.drivers import drivers
from ftenv.judge.diagnosis.extensions import extensions
from ftenv.judge.diagnosis.gpus import architectures
from ftenv.judge.diagnosis.hangs import hangs
from ftenv.judge.diagnosis.imports import failed_imports
from ftenv.judge.diagnosis.inference import infer_releases
from ftenv.judge.diagnosis.installed import installed_source
from ftenv.judge.diagnosis.losses import losses
from ftenv.judge.diagnosis.meeting import meetings
from ftenv.judge.diagnosis.names import missing_names
from ftenv.judge.diagnosis.overrides import overrides
from ftenv.judge.diagnosis.packages import broken_packages
from ftenv.judge.diagnosis.refusals import refused_versions
from ftenv.judge.diagnosis.relevance import bears_on_failure
from ftenv.judge.diagnosis.rocm import for_rocm
from ftenv.judge.diagnosis.signals import signals
from ftenv.judge.diagnosis.signatures import rules, symptoms
from ftenv.judge.diagnosis.undefined import undefined_names
from ftenv.judge.fixes.problems import faults, is_about_versions
from ftenv.judge.fixes.wording import with_checked_fixes
from ftenv.readers.logs.log import Log, parse_log

_REASONERS = (
    installed_source,
    missing_names,
    overrides,
    refused_versions,
    broken_packages,
    undefined_names,
    failed_imports,
    extensions,
    architectures,
    drivers,
    batch_arithmetic,
    rules,
    symptoms,
    meetings,
    signals,
    aborts,
    hangs,
    losses,
)
_MOST_ALTERNATIVES = 2
_DOUBT: dict[Confidence | None, int] = {"certain": 0, "likely": 1, "possible": 2, None: 3}


def explain_text(text: str, environment: Environment, target: Target, database: Database) -> Report:
    """Return the causes of the failure in `text`, likeliest first. The report is empty if nothing fits."""
    causes = find_causes(open_case(text, environment, target, database))
    return Report(tuple(cause for cause in causes if cause.severity != "info"))


def open_case(text: str, environment: Environment, target: Target, database: Database) -> Case:
    """Return the case for the log in `text`. `environment` and `target` are what is known besides its frames.

    Where the root error may only follow from another, that other one is taken if it has a firm cause.
    """
    log = parse_log(text)
    first = _new_case(log, environment, target, database)
    if not log.other_readings or not _may_be_aftermath(first):
        return first
    for reading in log.other_readings:
        other = _new_case(reading, environment, target, database)
        if _has_firm_cause(_fitting(_hypotheses(other), other)):
            return other
    return first


def find_causes(case: Case) -> tuple[Cause, ...]:
    """Return the cause, then other readings of the same failure as warnings, then as info what else was noticed."""
    hypotheses = _hypotheses(case)
    fitting = _fitting(hypotheses, case)
    unfitting = [hypothesis for hypothesis in hypotheses if hypothesis not in fitting]

    causes = [*_causes(fitting, case), *_also_in_log(unfitting, case), *_also_in_environment(case)]
    first_of_each_id: dict[str, Cause] = {}
    for cause in causes:
        first_of_each_id.setdefault(cause.id, cause)
    return tuple(first_of_each_id.values())


def _new_case(log: Log, environment: Environment, target: Target, database: Database) -> Case:
    fitting = infer_releases(log.root.frames, database) if log.root else {}
    if not environment.complete:
        environment = _without_refuted_versions(environment, fitting, database)
    inferred = {name: releases for name, releases in fitting.items() if not environment.packages.get(name)}
    return Case(log=log, environment=environment, target=target, inferred=inferred, database=database)


def _without_refuted_versions(
    environment: Environment, fitting: dict[str, tuple[Version, ...]], database: Database
) -> Environment:
    """Return `environment` without the stated releases that the frames rule out.

    A post may name the version that worked, or one that was tried later. The frames are of the run that failed.
    """
    packages = dict(environment.packages)
    for name, releases in fitting.items():
        stated = packages.get(name)
        if stated is None:
            continue
        release = public(stated)
        if release in database.releases(name) and release not in releases:
            del packages[name]
    return replace(environment, packages=packages)


def _may_be_aftermath(case: Case) -> bool:
    """Return whether the root error is known to follow others, or is only quoted, so that its place tells little."""
    fitting = _fitting(_hypotheses(case), case)
    if not fitting or _has_firm_cause(fitting):
        return False
    is_quoted = case.log.root is not None and not case.log.root.frames
    return is_quoted or any(hypothesis.is_secondary for hypothesis in fitting)


def _has_firm_cause(fitting: list[Hypothesis]) -> bool:
    return any(hypothesis.confidence != "possible" and not hypothesis.is_secondary for hypothesis in fitting)


def _hypotheses(case: Case) -> list[Hypothesis]:
    """Return all that the reasoners put forward, best first."""
    hypotheses: list[Hypothesis] = []
    for reasoner in _REASONERS:
        hypotheses.extend(reasoner(case))
    return sorted(for_rocm(hypotheses, case), key=_rank)


def _fitting(hypotheses: list[Hypothesis], case: Case) -> list[Hypothesis]:
    """Return those that can be given as the cause."""
    return [each for each in hypotheses if each.confidence and bears_on_failure(each, case.log)]


def _rank(hypothesis: Hypothesis) -> tuple[object, ...]:
    """Return a key by which the better hypothesis sorts first."""
    doubt = _DOUBT[hypothesis.confidence]
    # Among those that are at least likely, the basis counts for more than the confidence.
    rough_doubt = max(doubt, _DOUBT["likely"])
    is_outside_root = hypothesis.line is not None
    most_support_first = [-amount for amount in hypothesis.support]
    return hypothesis.is_secondary, rough_doubt, hypothesis.basis, doubt, is_outside_root, most_support_first


def _causes(fitting: list[Hypothesis], case: Case) -> Iterator[Cause]:
    """Yield the best hypothesis as the cause, and then its rivals as warnings."""
    if not fitting:
        return
    best, *others = fitting
    may_be_survived = case.log.root is not None and case.log.root.may_be_survived
    if may_be_survived or best.is_conditional:
        best = replace(best, confidence="possible")
    finding = replace(best.finding, severity="warning" if best.confidence == "possible" else "error")
    if case.environment.packages:
        finding = _with_checked_fix(finding, case)
    yield Cause.of(finding, best.confidence)

    rivals = [other for other in others if _is_rival(other, best)]
    for rival in rivals[:_MOST_ALTERNATIVES]:
        yield Cause.of(replace(rival.finding, severity="warning"), "possible")


def _with_checked_fix(finding: Finding, case: Case) -> Finding:
    """Return `finding` with a fix that also clears the environment's other errors and unmet requirements.

    Otherwise the next run would stop at one of them.
    """
    if not is_about_versions(finding):
        return finding
    others = [other for other in faults(case.checked.values()) if other.id != finding.id]
    report = with_checked_fixes(Report((finding, *others)), case.environment, case.target, case.database)
    return report.findings[0]


def _is_rival(other: Hypothesis, best: Hypothesis) -> bool:
    """Return whether `other` is another reading of the failure, and not the same one in more general words."""
    if best.confidence == "certain" or other.is_secondary:
        return False
    if other.basis not in (Basis.RULE, Basis.CONDITIONAL_RULE, Basis.SYMPTOM):
        return False
    if best.basis in (Basis.RULE, Basis.CONDITIONAL_RULE):
        return True
    if best.basis == Basis.SYMPTOM and other.finding.effect == "wrong-result":
        return True
    return other.basis == best.basis and other.support[0] >= best.support[0]


def _also_in_log(unfitting: list[Hypothesis], case: Case) -> Iterator[Cause]:
    for hypothesis in unfitting:
        if hypothesis.is_secondary:
            continue
        if hypothesis.basis == Basis.SIGNAL and not bears_on_failure(hypothesis, case.log):
            continue
        label = "also in the log" if hypothesis.confidence else "not confirmed"
        yield _as_info(hypothesis.finding, label)


def _also_in_environment(case: Case) -> Iterator[Cause]:
    if not case.environment.packages:
        return
    for finding in case.checked.values():
        if finding.severity == "error" or is_of_installed_source(finding):
            yield _as_info(finding, "also in this environment")


def _as_info(finding: Finding, label: str) -> Cause:
    labelled = replace(finding, severity="info", title=f"{label}: {finding.title}")
    return Cause.of(labelled, confidence=None)
