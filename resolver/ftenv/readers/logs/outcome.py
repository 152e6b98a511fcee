"""Whether a run got over an error, and finished."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ftenv.readers.logs.exits import exits
from ftenv.readers.logs.lines import Line
from ftenv.readers.logs.tracebacks import Failure

# Trainer's closing figures, Lightning's last words, and a script's own line. Not a sentence of someone's post.
_FINISHED = re.compile(
    r"""train_runtime['"]? *[:=] *['"]?\d|`Trainer\.fit` stopped"""
    r"|(?:^\W*|[]:>-] )(?:Training|Fine-?tuning|TRAINING) (?i:complete|completed|finished|done)"
    r"(?: successfully)?(?:[.!]|\W*$| in \d)"
)
_RECOVERY = re.compile(
    r"(?i)\bretr(?:y|ying|ied)\b|\b(?:decreas|reduc|halv|lower)ing\b.{0,20}batch|\brecover|\bresuming\b"
)
_PROGRESS = re.compile(r"\d%\|")
_TRAINING_FUNCTIONS = ("train", "_inner_training_loop", "training_step", "train_step", "fit", "backward")
_RECOVERY_WITHIN_LINES = 5


@dataclass(frozen=True)
class Finish:
    """The line that says that training finished, and the telling lines above it."""

    index: int
    last_fence: int
    """-1 if there is none."""
    last_bar: int
    """-1 if there is none."""
    first_full_bar: int
    """`index` if there is none."""


def finish_of(lines: Sequence[Line]) -> Finish | None:
    """Return where training last finished, unless a process is reported to have failed after that."""
    for index in reversed(range(len(lines))):
        if not _says_finished(lines[index].text):
            continue
        if exits(line.text for line in lines[index:]):
            return None
        return _finish_at(index, lines)
    return None


def _says_finished(text: str) -> bool:
    # The words are a quick test that spares most lines the pattern.
    if "rain" in text or "RAIN" in text or "uning" in text:
        return _FINISHED.search(text) is not None
    return False


def _finish_at(index: int, lines: Sequence[Line]) -> Finish:
    last_fence = -1
    last_bar = -1
    first_full_bar = index
    for above, line in enumerate(lines[:index]):
        if line.text.startswith("```"):
            last_fence = above
        if _PROGRESS.search(line.text):
            last_bar = above
        if line.text.startswith("100%|"):
            first_full_bar = min(first_full_bar, above)
    return Finish(index, last_fence=last_fence, last_bar=last_bar, first_full_bar=first_full_bar)


def with_outcome(failure: Failure, lines: Sequence[Line], finish: Finish | None) -> Failure:
    """Return `failure`, marked as survived if it is above the finish, unless the finish only seems to follow it.

    Standard output is buffered and standard error is not. So when a script crashes after training, the closing
    figures can come out below its traceback.
    """
    # Whatever follows an exception's line may have been taken for more of its message.
    raised_at = failure.end - failure.chain[-1].message.count("\n")
    if finish is None or finish.index <= raised_at or failure.was_survived:
        return failure
    if finish.last_fence > raised_at:  # a post that also shows a run that worked
        return failure
    was_training = any(frame.function in _TRAINING_FUNCTIONS for frame in failure.frames)
    nearby_end = min(raised_at + _RECOVERY_WITHIN_LINES, finish.index)
    says_it_recovered = any(_RECOVERY.search(line.text) for line in lines[raised_at:nearby_end])
    # A progress bar goes to standard error too, so its place can be trusted.
    went_on = finish.last_bar > raised_at
    if was_training or says_it_recovered or went_on or not failure.frames:
        return replace(failure, was_survived=True)
    had_finished = finish.first_full_bar < failure.start
    return replace(failure, may_be_survived=not had_finished)
