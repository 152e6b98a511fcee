"""Weighing the candidates: which of them accounts for the failure, and which were only noticed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

from packaging.version import Version

from ftenv.explain._batches import batch_arithmetic
from ftenv.explain._case import Case
from ftenv.explain._cause import Basis, Candidate, Cause
from ftenv.explain._drivers import drivers
from ftenv.explain._extensions import extensions
from ftenv.explain._gpus import architectures
from ftenv.explain._names import missing_names, refused_versions
from ftenv.explain._overrides import overrides
from ftenv.explain._packages import broken_packages, failed_imports
from ftenv.explain._relevance import bears_on_failure
from ftenv.explain._signals import signals
from ftenv.explain._signatures import rules, symptoms
from ftenv.fixes import with_checked_fixes
from ftenv.frames import infer
from ftenv.knowledge import Confidence, Knowledge
from ftenv.logs import Log, parse
from ftenv.model import Environment, Report, Target
from ftenv.versions import public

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


def open_case(text: str, environment: Environment, target: Target, knowledge: Knowledge) -> Case:
    """`environment` and `target` are what is known besides the frames."""
    log = parse(text)
    first = _case(log, environment, target, knowledge)
    if log.other_readings and _may_be_aftermath(first):
        others = (_case(each, environment, target, knowledge) for each in log.other_readings)
        return next((case for case in others if any(map(_is_firm, _fitting(_candidates(case), case)))), first)
    return first


def _may_be_aftermath(case: Case) -> bool:
    """The root error is known to follow others; or it is only quoted, so that its place in the text tells little."""
    fitting = _fitting(_candidates(case), case)
    is_quoted = case.log.root is not None and not case.log.root.frames
    return not any(map(_is_firm, fitting)) and any(each.is_secondary or is_quoted for each in fitting)


def _is_firm(candidate: Candidate) -> bool:
    return candidate.confidence != "possible" and not candidate.is_secondary


def _case(log: Log, environment: Environment, target: Target, knowledge: Knowledge) -> Case:
    fitting = infer(log.root.frames, knowledge) if log.root else {}
    # A post may name the version that worked, or one that was tried later. The frames are of the run that failed.
    refuted = {name for name in fitting if _is_refuted(environment.packages.get(name), fitting[name], name, knowledge)}
    if not environment.complete:
        stated = {name: version for name, version in environment.packages.items() if name not in refuted}
        environment = replace(environment, packages=stated)
    inferred = {name: releases for name, releases in fitting.items() if not environment.packages.get(name)}
    return Case(log, environment, target, inferred, knowledge)


def _is_refuted(stated: Version | None, fitting: tuple[Version, ...], package: str, knowledge: Knowledge) -> bool:
    return stated is not None and public(stated) in knowledge.releases(package) and public(stated) not in fitting


def explain_text(text: str, environment: Environment, target: Target, knowledge: Knowledge) -> Report:
    """The causes of the failure in `text`, likeliest first. Empty if nothing fits."""
    causes = find_causes(open_case(text, environment, target, knowledge))
    return Report(tuple(cause for cause in causes if cause.severity != "info"))


def find_causes(case: Case) -> tuple[Cause, ...]:
    """The cause, then other readings of the same failure as warnings, then as info what else was noticed."""
    candidates = _candidates(case)
    fitting = _fitting(candidates, case)
    causes: dict[str, Cause] = {}
    for cause in (*_causes(fitting, case), *_noticed([each for each in candidates if each not in fitting], case)):
        causes.setdefault(cause.id, cause)
    return tuple(causes.values())


def _candidates(case: Case) -> list[Candidate]:
    return sorted((each for reason in _REASONERS for each in reason(case)), key=_rank)


def _fitting(candidates: list[Candidate], case: Case) -> list[Candidate]:
    return [each for each in candidates if each.confidence and bears_on_failure(each, case.log)]


def _rank(candidate: Candidate) -> tuple[object, ...]:
    doubt = (*get_args(Confidence), None).index(candidate.confidence)
    support = [-each for each in candidate.support]
    return candidate.is_secondary, max(doubt, 1), candidate.basis, doubt, candidate.line is not None, support


def _causes(fitting: list[Candidate], case: Case) -> Iterator[Cause]:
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
        finding = with_checked_fixes(report, case.environment, case.target, case.knowledge).findings[0]
    yield Cause.of(finding, best.confidence)
    for rival in [each for each in others if _is_rival(each, best)][:_MOST_ALTERNATIVES]:
        yield Cause.of(replace(rival.finding, severity="warning"), "possible")


def _is_rival(other: Candidate, best: Candidate) -> bool:
    """Another reading of the failure, rather than the same one in more general words."""
    if best.confidence == "certain" or other.is_secondary or other.basis not in (Basis.RULE, Basis.SYMPTOM):
        return False
    return best.basis == Basis.RULE or (other.basis == best.basis and other.support[0] >= best.support[0])


def _noticed(others: list[Candidate], case: Case) -> Iterator[Cause]:
    for each in others:
        if not each.is_secondary and (each.basis != Basis.SIGNAL or bears_on_failure(each, case.log)):
            label = "also in the log" if each.confidence else "not confirmed"
            yield Cause.of(replace(each.finding, severity="info", title=f"{label}: {each.finding.title}"), None)
    for finding in case.checked.values() if case.environment.packages else ():
        if finding.severity == "error":
            yield Cause.of(replace(finding, severity="info", title=f"also in this environment: {finding.title}"), None)
