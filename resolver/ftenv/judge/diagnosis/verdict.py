"""Weighing the candidates: which of them accounts for the failure, and which were only noticed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Report
from ftenv.core.target import Target
from ftenv.core.versions import public
from ftenv.database.database import Database
from ftenv.database.symptoms import Confidence
from ftenv.judge.diagnosis.batches import batch_arithmetic
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Cause, Hypothesis
from ftenv.judge.diagnosis.drivers import drivers
from ftenv.judge.diagnosis.extensions import extensions
from ftenv.judge.diagnosis.gpus import architectures
from ftenv.judge.diagnosis.inference import infer_releases
from ftenv.judge.diagnosis.names import missing_names, refused_versions
from ftenv.judge.diagnosis.overrides import overrides
from ftenv.judge.diagnosis.packages import broken_packages, failed_imports
from ftenv.judge.diagnosis.relevance import bears_on_failure
from ftenv.judge.diagnosis.signals import signals
from ftenv.judge.diagnosis.signatures import rules, symptoms
from ftenv.judge.fixes.wording import with_checked_fixes
from ftenv.readers.logs.log import Log, parse_log

_REASONERS = (
    missing_names,
    overrides,
    refused_versions,
    broken_packages,
    failed_imports,
    extensions,
    architectures,
    drivers,
    batch_arithmetic,
    rules,
    symptoms,
    signals,
)
_MOST_ALTERNATIVES = 2


def open_case(text: str, environment: Environment, target: Target, database: Database) -> Case:
    """`environment` and `target` are what is known besides the frames."""
    log = parse_log(text)
    first = _case(log, environment, target, database)
    if log.other_readings and _may_be_aftermath(first):
        others = (_case(each, environment, target, database) for each in log.other_readings)
        return next((case for case in others if any(map(_is_firm, _fitting(_candidates(case), case)))), first)
    return first


def _may_be_aftermath(case: Case) -> bool:
    """The root error is known to follow others; or it is only quoted, so that its place in the text tells little."""
    fitting = _fitting(_candidates(case), case)
    is_quoted = case.log.root is not None and not case.log.root.frames
    return not any(map(_is_firm, fitting)) and any(each.is_secondary or is_quoted for each in fitting)


def _is_firm(candidate: Hypothesis) -> bool:
    return candidate.confidence != "possible" and not candidate.is_secondary


def _case(log: Log, environment: Environment, target: Target, database: Database) -> Case:
    fitting = infer_releases(log.root.frames, database) if log.root else {}
    # A post may name the version that worked, or one that was tried later. The frames are of the run that failed.
    refuted = {name for name in fitting if _is_refuted(environment.packages.get(name), fitting[name], name, database)}
    if not environment.complete:
        stated = {name: version for name, version in environment.packages.items() if name not in refuted}
        environment = replace(environment, packages=stated)
    inferred = {name: releases for name, releases in fitting.items() if not environment.packages.get(name)}
    return Case(log, environment, target, inferred, database)


def _is_refuted(stated: Version | None, fitting: tuple[Version, ...], package: str, database: Database) -> bool:
    return stated is not None and public(stated) in database.releases(package) and public(stated) not in fitting


def explain_text(text: str, environment: Environment, target: Target, database: Database) -> Report:
    """The causes of the failure in `text`, likeliest first. Empty if nothing fits."""
    causes = find_causes(open_case(text, environment, target, database))
    return Report(tuple(cause for cause in causes if cause.severity != "info"))


def find_causes(case: Case) -> tuple[Cause, ...]:
    """The cause, then other readings of the same failure as warnings, then as info what else was noticed."""
    candidates = _candidates(case)
    fitting = _fitting(candidates, case)
    causes: dict[str, Cause] = {}
    for cause in (*_causes(fitting, case), *_noticed([each for each in candidates if each not in fitting], case)):
        causes.setdefault(cause.id, cause)
    return tuple(causes.values())


def _candidates(case: Case) -> list[Hypothesis]:
    return sorted((each for reason in _REASONERS for each in reason(case)), key=_rank)


def _fitting(candidates: list[Hypothesis], case: Case) -> list[Hypothesis]:
    return [each for each in candidates if each.confidence and bears_on_failure(each, case.log)]


def _rank(candidate: Hypothesis) -> tuple[object, ...]:
    doubt = (*get_args(Confidence), None).index(candidate.confidence)
    support = [-each for each in candidate.support]
    return candidate.is_secondary, max(doubt, 1), candidate.basis, doubt, candidate.line is not None, support


def _causes(fitting: list[Hypothesis], case: Case) -> Iterator[Cause]:
    if not fitting:
        return
    best, *others = fitting
    if case.log.root and case.log.root.may_be_survived:
        best = replace(best, confidence="possible")
    finding = replace(best.finding, severity="warning" if best.confidence == "possible" else "error")
    if case.environment.packages:
        # The change must also clear the other errors of these packages, or the next run stops at one of them.
        errors = (each for each in case.checked.values() if each.severity == "error" and each.id != finding.id)
        report = Report((finding, *(each for each in errors if set(each.packages) & set(finding.packages))))
        finding = with_checked_fixes(report, case.environment, case.target, case.database).findings[0]
    yield Cause.of(finding, best.confidence)
    for rival in [each for each in others if _is_rival(each, best)][:_MOST_ALTERNATIVES]:
        yield Cause.of(replace(rival.finding, severity="warning"), "possible")


def _is_rival(other: Hypothesis, best: Hypothesis) -> bool:
    """Another reading of the failure, rather than the same one in more general words."""
    if best.confidence == "certain" or other.is_secondary or other.basis not in (Basis.RULE, Basis.SYMPTOM):
        return False
    return best.basis == Basis.RULE or (other.basis == best.basis and other.support[0] >= best.support[0])


def _noticed(others: list[Hypothesis], case: Case) -> Iterator[Cause]:
    for each in others:
        if not each.is_secondary and (each.basis != Basis.SIGNAL or bears_on_failure(each, case.log)):
            label = "also in the log" if each.confidence else "not confirmed"
            yield Cause.of(replace(each.finding, severity="info", title=f"{label}: {each.finding.title}"), None)
    for finding in case.checked.values() if case.environment.packages else ():
        if finding.severity == "error":
            yield Cause.of(replace(finding, severity="info", title=f"also in this environment: {finding.title}"), None)
