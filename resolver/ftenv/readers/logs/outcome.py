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
_FULL_BAR = re.compile(r"100%\|")
_TRAINING_FUNCTIONS = ("train", "_inner_training_loop", "training_step", "train_step", "fit", "backward")
_NEAR = 5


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
    """The last one, unless a process is reported to have failed after it."""
    for index in reversed(range(len(lines))):
        text = lines[index].text
        if ("rain" in text or "RAIN" in text or "uning" in text) and _FINISHED.search(text):
            return None if exits(line.text for line in lines[index:]) else _finish_at(index, lines)
    return None


def _finish_at(index: int, lines: Sequence[Line]) -> Finish:
    above = range(index)
    return Finish(
        index,
        last_fence=next((at for at in reversed(above) if lines[at].text.startswith("```")), -1),
        last_bar=next((at for at in reversed(above) if _PROGRESS.search(lines[at].text)), -1),
        first_full_bar=next((at for at in above if _FULL_BAR.match(lines[at].text)), index),
    )


def with_outcome(failure: Failure, lines: Sequence[Line], finish: Finish | None) -> Failure:
    """An error above the finish was outlived, unless the finish only seems to follow it.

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
    near = lines[raised_at : min(raised_at + _NEAR, finish.index)]
    says_so = any(_RECOVERY.search(line.text) for line in near)
    # A progress bar goes to standard error too, so its place can be trusted.
    went_on = finish.last_bar > raised_at
    if was_training or says_so or went_on or not failure.frames:
        return replace(failure, was_survived=True)
    had_finished = finish.first_full_bar < failure.start
    return replace(failure, may_be_survived=not had_finished)
