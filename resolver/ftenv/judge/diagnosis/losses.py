"""Runs that do not fail, and whose loss lines show that they learn nothing or the wrong thing."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ftenv.database.answers import GeneralAnswer
from ftenv.database.silent import LossAnswers, read_loss_facts
from ftenv.database.symptoms import Confidence
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.diagnosis.inflated_loss import inflated_loss
from ftenv.judge.diagnosis.loss_signs import (
    Curve,
    Sighting,
    not_finite,
    not_finite_in_evaluation,
    zero_gradients,
    zero_loss,
)
from ftenv.judge.diagnosis.silent_rules import ShownRule, features_in_log, rules_that_show
from ftenv.readers.logs.lines import Line

_ACCUMULATION = re.compile(r"radient[ _][Aa]ccumulation[ _][Ss]teps['\"`]?(?: \.{3,} | ?[:=]? ?)(\d{1,5})\b")
_VOCABULARY = re.compile(r"vocab_size['\"]? ?[:=] ?([1-9]\d{3,6})\b")


def losses(case: Case) -> Iterator[Hypothesis]:
    """Yield the rules and the general causes for the first sign in the loss lines."""
    if not case.log.losses:
        return
    facts = read_loss_facts(case.database.folders)
    features = features_in_log(case)
    for lines in case.log.losses:
        curve = Curve(
            lines=lines,
            limits=facts.limits,
            is_reinforcement="grpo" in features or any(line.reward is not None for line in lines),
            is_bf16="bf16" in features,
            has_finished=case.log.has_finished,
        )
        if sighting := _first_sign(curve, case):
            answer = _general_answer(sighting, curve, facts.answers)
            yield from _hypotheses(sighting, answer, features, case)
            return


def _first_sign(curve: Curve, case: Case) -> Sighting | None:
    """Each sign can bring the later ones with it."""
    for find in (not_finite, zero_loss, zero_gradients, not_finite_in_evaluation):
        if sighting := find(curve):
            return sighting
    counts = sorted({int(count) for count in _ACCUMULATION.findall(case.log.text)})
    vocabulary = max(map(int, _VOCABULARY.findall(case.log.text)), default=None)
    return inflated_loss(curve, counts, vocabulary)


def _general_answer(sighting: Sighting, curve: Curve, answers: LossAnswers) -> GeneralAnswer:
    if sighting.sign == "zero-gradients" and curve.is_reinforcement:
        return answers.zero_advantages
    answer: GeneralAnswer = getattr(answers, sighting.sign.replace("-", "_"))
    return answer


def _hypotheses(
    sighting: Sighting, answer: GeneralAnswer, features: frozenset[str], case: Case
) -> Iterator[Hypothesis]:
    # Where the run also failed, that failure is what is asked about, and a warning does not bear on it.
    line = Line(sighting.seen, is_warning=True) if case.log.has_crashed else None
    is_inflated = sighting.sign == "inflated-loss"
    if is_inflated:
        features |= {"grad-accum"}

    for shown in rules_that_show(sighting.sign, features, case):
        confidence = _confidence(shown, sighting)
        if confidence or sighting.is_clear:
            finding = replace(shown.finding, cause=f"{shown.finding.cause} In this log, {sighting.seen}.")
            basis = Basis.RULE if shown.fits_versions else Basis.CONDITIONAL_RULE
            yield Hypothesis(finding, confidence, basis, line, support=shown.support)

    if sighting.is_clear:
        # A loss can be large for other reasons, so that one sign is never more than a possibility.
        general: Confidence = "possible" if is_inflated else "likely"
        yield Hypothesis(answer.finding(seen=sighting.seen), general, Basis.SYMPTOM, line)
    elif not is_inflated:
        yield Hypothesis(answer.finding(seen=sighting.seen), None, Basis.SYMPTOM, line)


def _confidence(shown: ShownRule, sighting: Sighting) -> Confidence | None:
    if shown.is_far_fetched:
        return None
    if shown.fits_versions:
        return "likely" if sighting.is_clear else "possible"
    return "possible" if sighting.is_clear and shown.has_a_trace else None
