"""Failures that the database knows by their wording."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ftenv.core.finding import Finding
from ftenv.database.rules import Rule
from ftenv.database.symptoms import PLACEHOLDER, Confidence, Symptom, literals
from ftenv.judge.diagnosis.case import Case, Hit
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.evaluator.rules import rule_finding
from ftenv.judge.evaluator.subject import Subject


def rules(case: Case) -> Iterator[Hypothesis]:
    """A rule's signature says that this is its error; the versions then confirm or exclude it."""
    for rule in case.database.rules:
        if not (hit := _rule_hit(rule, case)):
            continue
        truths = [case.is_within(name, spans) for name, spans in rule.when.packages.items()]
        if False in truths or not _suits_machine(rule, case):
            continue
        has_context = all(case.find(pattern) for pattern in rule.context)
        is_stated = all(case.environment.packages.get(name) for name in rule.when.packages)
        has_frames = case.log.root is not None and bool(case.log.root.frames)
        if not has_context and (has_frames or not is_stated):
            continue
        confidence: Confidence | None = "likely"
        if rule.common and True not in truths:
            confidence = None
        elif truths and is_stated and has_context and not rule.common and rule.category == "version":
            confidence = "certain"
        support = (truths.count(True), len(rule.context))
        yield Hypothesis(_rule_finding(rule, case), confidence, Basis.RULE, hit.line, support=support)


def _rule_hit(rule: Rule, case: Case) -> Hit | None:
    """Unlike a symptom's, a rule's signature may span the lines of a traceback."""
    text = case.root_text
    for signature in rule.signatures:
        if any(literal in text for literal in literals(signature)) and (match := re.search(signature, text)):
            return Hit(match, None)
    return case.find(*rule.signatures)


def _suits_machine(rule: Rule, case: Case) -> bool:
    when, target, host = rule.when, case.target, case.environment.host
    return not (
        (when.cpu and target.gpus)
        or (when.python and target.python and target.python not in when.python)
        or (when.capability and target.models and not any(each in when.capability for each in target.models))
        or (when.shm_below_mb and host and host.shm_mb and host.shm_mb >= when.shm_below_mb)
    )


def _rule_finding(rule: Rule, case: Case) -> Finding:
    """The evaluator's, which has versions and remedies, where it has the facts for one."""
    features = case.environment.features | case.database.features.expand(rule.when.features)
    judged = rule_finding(rule, Subject(replace(case.environment, features=features), case.target, case.database))
    if isinstance(judged, Finding) and all(map(case.environment.packages.get, rule.when.packages)):
        return judged
    packages = (*rule.when.packages, *rule.when.missing)
    return Finding(rule.id, "error", rule.category, rule.title, rule.cause, rule.fix, packages, rule.evidence)


def symptoms(case: Case) -> Iterator[Hypothesis]:
    for symptom in case.database.symptoms:
        if not (hit := case.find(*symptom.signatures)) or case.find(*symptom.unless):
            continue
        context = [found for pattern in symptom.context if (found := case.find(pattern))]
        if len(context) < len(symptom.context):
            continue
        summary = case.log.root.summary if case.log.root else ""
        yield Hypothesis(
            _symptom_finding(symptom, [*context, hit]),
            symptom.confidence,
            Basis.SYMPTOM,
            hit.line,
            is_tied=any(re.search(pattern, summary) for pattern in symptom.context),
            is_secondary=symptom.secondary,
            support=(len(context), len(hit.match[0])),
        )


def _symptom_finding(symptom: Symptom, hits: list[Hit]) -> Finding:
    values = {name: value for hit in hits for name, value in hit.match.groupdict().items() if value}
    title, cause, fix = (
        PLACEHOLDER.sub(lambda name: values.get(name[1], "?"), text)
        for text in (symptom.title, symptom.cause, symptom.fix)
    )
    return Finding(symptom.id, "error", symptom.category, title, cause, fix, symptom.packages, symptom.evidence)
