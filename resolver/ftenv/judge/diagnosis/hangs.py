"""Runs that hang: where they wait, and which rules could be why. Nothing here is more than a possibility."""

import re
from collections.abc import Iterator, Sequence

from ftenv.core.finding import Finding
from ftenv.core.frame import Frame
from ftenv.database.silent import HangFacts, WaitingPoint, read_hang_facts
from ftenv.database.symptoms import Confidence
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.diagnosis.silent_rules import features_in_log, rules_that_show
from ftenv.readers.logs.log import Log
from ftenv.readers.logs.traceback_reader import TRAINING_STEP

# A wait's own frame may be above those of a queue, a lock or a wrapper.
_INNERMOST_FRAMES = 8
_TRAINING_FUNCTIONS = ("training_step", "train_step", "backward", "_inner_training_loop")
_PROGRESS = re.compile(rf"{TRAINING_STEP.pattern}|^(?:Train: +)?\d+%\|.*\| ?[1-9]\d*/")
# What stands below the last line that the run itself printed.
_AFTER_THE_END = re.compile(r"```|~~~|\^C|</")


def hangs(case: Case) -> Iterator[Hypothesis]:
    """Yield where the run waits, and the rules about hangs that fit."""
    log = case.log
    if log.root and not log.is_echo and log.has_crashed:
        return
    facts = read_hang_facts(case.database.folders)
    if log.has_crashed:
        if case.find(*facts.timeouts):
            yield from _rules(case, is_between_ranks=True)
        return

    is_said = not log.ended_well and _has_complaint(facts, log)
    wait = _wait_in_stacks(facts, log, is_said=is_said) or _wait_in_lines(facts, log, is_said=is_said)
    if wait:
        yield from _rules(case, is_between_ranks=wait.between_ranks)
        yield Hypothesis(wait.finding(), "possible", Basis.SYMPTOM)
    elif is_said or log.dumped:
        yield from _rules(case, is_between_ranks=True)
        yield Hypothesis(_general(facts, log), "possible", Basis.GENERAL)
    elif case.find(*facts.timeouts):
        yield from _rules(case, is_between_ranks=True)


def _has_complaint(facts: HangFacts, log: Log) -> bool:
    said = "\n".join(line.text for line in log.lines if not line.is_warning and _may_complain(line.text))
    return any(re.search(pattern, said, re.MULTILINE) for pattern in facts.complaints)


def _may_complain(text: str) -> bool:
    """A line of figures or of data, such as a sampled completion in a dict, is no person's word."""
    return not text.startswith(("{", "[")) and not TRAINING_STEP.search(text)


def _wait_in_stacks(facts: HangFacts, log: Log, *, is_said: bool) -> WaitingPoint | None:
    for wait in facts.waits:
        everywhere = (*wait.frames, *wait.busy_frames)
        if _is_in(everywhere, log.dumped) or _is_in(everywhere if is_said else wait.frames, log.interrupted):
            return wait
    return None


def _is_in(patterns: Sequence[str], stacks: Sequence[Sequence[Frame]]) -> bool:
    places = {f"{frame.path}:{frame.function}" for stack in stacks for frame in stack[-_INNERMOST_FRAMES:]}
    return any(re.search(pattern, place.replace("\\", "/")) for pattern in patterns for place in places)


def _wait_in_lines(facts: HangFacts, log: Log, *, is_said: bool) -> WaitingPoint | None:
    """Return the wait at the log's last line.

    A post goes on below its log, so with a complaint it is the last wait that no step of training follows.
    """
    for line in reversed(log.lines):
        if _AFTER_THE_END.match(line.text):
            continue
        for wait in facts.waits:
            patterns = (*wait.last_lines, *wait.passing_lines) if is_said else wait.last_lines
            if any(re.search(pattern, line.text) for pattern in patterns):
                return wait
        if not is_said or _PROGRESS.search(line.text):
            break
    return None


def _general(facts: HangFacts, log: Log) -> Finding:
    stacks = [*log.dumped, *log.interrupted]
    place = f" in {stacks[0][-1].function} ({stacks[0][-1].path}:{stacks[0][-1].line})" if stacks else ""
    is_in_a_step = any(frame.function in _TRAINING_FUNCTIONS for stack in stacks for frame in stack)
    has_trained = bool(log.losses) or any(_PROGRESS.search(line.text) for line in log.lines)
    answer = facts.in_training if is_in_a_step or has_trained else facts.anywhere
    return answer.finding(place=place)


def _rules(case: Case, *, is_between_ranks: bool) -> Iterator[Hypothesis]:
    """A rule without context is taken to be about ranks that wait for one another."""
    for shown in rules_that_show("hang", features_in_log(case), case):
        if shown.is_far_fetched or not (is_between_ranks or shown.rule.context):
            continue
        if shown.fits_versions:
            yield Hypothesis(shown.finding, "possible", Basis.RULE, support=shown.support)
        else:
            confidence: Confidence | None = "possible" if shown.match.spans or shown.rule.context else None
            yield Hypothesis(shown.finding, confidence, Basis.CONDITIONAL_RULE, support=shown.support)
