"""Failures that the database knows by their wording."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ftenv.core.finding import Finding
from ftenv.database.patterns import search_signature
from ftenv.database.rules import Rule
from ftenv.database.symptoms import Confidence, Symptom
from ftenv.judge.diagnosis.blame import involved_packages, with_requirements
from ftenv.judge.diagnosis.callers import is_whole, libraries_in
from ftenv.judge.diagnosis.case import Case, Hit
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.diagnosis.times import days_from_log
from ftenv.judge.evaluator.conditions import ConditionMatch, match_condition
from ftenv.judge.evaluator.rules import rule_finding, unknown_ranges
from ftenv.judge.evaluator.subject import Subject


def rules(case: Case) -> Iterator[Hypothesis]:
    """Yield each rule whose signature is in the log, unless the evaluator finds one of its conditions false."""
    for rule in case.database.rules:
        hit = _find_signature(rule, case)
        if hit is None:
            continue
        subject = _using_features_of(rule, case)
        match = match_condition(rule.when, subject)
        if match is None:
            continue
        has_context = all(case.find(pattern) for pattern in rule.context)
        if not has_context and (_has_frames(case) or not _are_versions_stated(rule, subject)):
            continue
        hypothesis = Hypothesis(
            finding=matched_rule_finding(rule, match, subject),
            confidence=_confidence(rule, match, subject, has_context=has_context),
            basis=Basis.RULE,
            line=hit.line,
            support=(len(match.spans), len(rule.context), -days_from_log(rule, case)),
        )
        if rule.category == "version" and match.unknown_packages:
            hypothesis = _as_far_as_implicated(hypothesis, match, case)
        yield hypothesis


def _find_signature(rule: Rule, case: Case) -> Hit | None:
    """Return where the rule's signature matches. Unlike a symptom's, it may span the lines of a traceback."""
    for signature in rule.signatures:
        if match := search_signature(signature, case.root_text):
            return Hit(match, None)
    return case.find_signature(*rule.signatures)


def _has_frames(case: Case) -> bool:
    return case.log.root is not None and bool(case.log.root.frames)


def _using_features_of(rule: Rule, case: Case) -> Subject:
    """Return the case's subject with the rule's features in use, which the rule's error shows them to be."""
    features = case.environment.features | case.database.features.expand(rule.when.features)
    return replace(case.subject, environment=replace(case.environment, features=features))


def _are_versions_stated(rule: Rule, subject: Subject) -> bool:
    return all(subject.version(name) for name in rule.when.packages)


def _confidence(rule: Rule, match: ConditionMatch, subject: Subject, *, has_context: bool) -> Confidence | None:
    if rule.common:
        return "likely" if match.spans else None
    if match.spans and _are_versions_stated(rule, subject) and has_context and rule.category == "version":
        return "certain"
    return "likely"


def _as_far_as_implicated(hypothesis: Hypothesis, match: ConditionMatch, case: Case) -> Hypothesis:
    """Return the hypothesis of a rule that lacks some versions, so that only the frames can implicate those."""
    line = hypothesis.line.text if hypothesis.line else ""
    involved = involved_packages(case, line) | match.spans.keys()
    is_implicated = set(match.unknown_packages) <= with_requirements(involved, case)
    if hypothesis.confidence is None:  # an everyday error, at no known version
        if is_implicated and _has_frames(case):
            return replace(hypothesis, confidence="possible", basis=Basis.CONDITIONAL_RULE)
        return hypothesis
    if is_implicated:
        return hypothesis

    failed_in_a_library = any(is_whole(raised) and libraries_in(raised, case) for raised in case.chain)
    if failed_in_a_library and involved.isdisjoint(hypothesis.finding.packages):
        return replace(hypothesis, confidence=None)
    basis = Basis.RULE if match.spans else Basis.CONDITIONAL_RULE
    return replace(hypothesis, basis=basis, is_conditional=True)


def matched_rule_finding(rule: Rule, match: ConditionMatch, subject: Subject) -> Finding:
    """Return the evaluator's finding, which has versions and remedies, if what is stated is enough for one."""
    if _are_versions_stated(rule, subject):
        finding = rule_finding(rule, replace(subject, suspected={}))
        if isinstance(finding, Finding):
            return finding
    title = rule.title
    if rule.category == "version" and match.unknown_packages:
        title += f" (if you have {' with '.join(unknown_ranges(rule, match))})"
    return Finding(
        id=rule.id,
        severity="error",
        category=rule.category,
        title=title,
        cause=rule.cause,
        fix=rule.fix,
        packages=(*rule.when.packages, *rule.when.missing),
        evidence=rule.evidence,
        effect=rule.effect,
    )


def symptoms(case: Case) -> Iterator[Hypothesis]:
    """Yield each symptom whose signature and context are in the log, and none of its exceptions."""
    for symptom in case.database.symptoms:
        hit = case.find_signature(*symptom.signatures)
        if hit is None or case.find(*symptom.unless):
            continue
        searched = [case.find(pattern) for pattern in symptom.context]
        context = [found for found in searched if found]
        if len(context) < len(searched):
            continue
        summary = case.log.root.summary if case.log.root else ""
        yield Hypothesis(
            finding=_symptom_finding(symptom, [*context, hit]),
            confidence=symptom.confidence,
            basis=Basis.SYMPTOM,
            line=hit.line,
            is_tied=any(re.search(pattern, summary) for pattern in symptom.context),
            is_secondary=symptom.secondary,
            support=(len(context), len(hit.match[0])),
        )


def _symptom_finding(symptom: Symptom, hits: list[Hit]) -> Finding:
    """Return the symptom's finding, with its placeholders filled from the named groups of `hits`."""
    values = dict.fromkeys(symptom.placeholders, "?")
    for hit in hits:
        for name, value in hit.match.groupdict().items():
            if value:
                values[name] = value
    return replace(symptom.finding(**values), packages=symptom.packages)
