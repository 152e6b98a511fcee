"""What is wrong in the loss lines of one run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from statistics import median

from ftenv.database.rules import SilentSign
from ftenv.database.silent import LossLimits
from ftenv.readers.logs.losses import LossLine


@dataclass(frozen=True)
class Sighting:
    """A sign, as one run shows it."""

    sign: SilentSign
    seen: str
    """The figures that show it, as the end of a sentence."""
    is_clear: bool = True
    """Whether a healthy run could not show the same."""


@dataclass(frozen=True)
class Curve:
    """A run's loss lines, with what the rest of the log says of it."""

    lines: Sequence[LossLine]
    limits: LossLimits
    is_reinforcement: bool
    is_bf16: bool
    has_finished: bool

    @property
    def steps(self) -> list[LossLine]:
        """The lines that are about training, and not only about evaluation."""
        return [line for line in self.lines if line.loss is not None or line.grad_norm is not None]


def not_finite(curve: Curve) -> Sighting | None:
    """Return the sign of a NaN or an infinity that the run did not get over."""
    steps = curve.steps
    last = list(takewhile(_has_overflowed, reversed(steps)))
    if last and _is_bad(last[0].loss):
        return Sighting("nan", f"the loss is {_word(last[0].loss)}{_extent(last, steps)}")
    if last:
        seen = f"grad_norm is {_word(last[0].grad_norm)}{_extent(last, steps)}"
        if last[0].loss == 0 and not curve.is_reinforcement:
            return Sighting("nan", f"{seen}, and the loss is logged as 0")
        if not _may_be_loss_scaling(last, curve):
            return Sighting("nan", seen)

    overflows = sum(map(_has_overflowed, steps))
    is_at_the_start = all(map(_has_overflowed, steps[:overflows]))
    if overflows > max(curve.limits.overflow_lines, len(steps) / 2) and not is_at_the_start:
        return Sighting("nan", f"grad_norm or the loss is NaN or infinite in {overflows} of {len(steps)} loss lines")
    if len(last) == len(steps) > 0:
        return Sighting("nan", f"{seen}, which is normal only for the first steps in fp16", is_clear=False)
    return None


def _may_be_loss_scaling(last: Sequence[LossLine], curve: Curve) -> bool:
    """Return whether fp16 may only have skipped these steps to lower its loss scale.

    A step that is skipped does not advance the learning rate's schedule.
    """
    rates = {step.learning_rate for step in last}
    if curve.is_bf16:
        return False
    is_from_the_start = len(last) == len(curve.steps)
    if is_from_the_start and len(rates) == 1 and not curve.has_finished:
        return len(last) <= curve.limits.overflow_lines
    return len(last) < curve.limits.lasting_lines


def not_finite_in_evaluation(curve: Curve) -> Sighting | None:
    evaluations = [line.eval_loss for line in curve.lines if line.eval_loss is not None]
    losses = [step.loss for step in curve.steps if step.loss is not None]
    if evaluations and losses and _is_bad(evaluations[-1]):
        return Sighting("nan-eval-loss", f"eval_loss is {_word(evaluations[-1])}, and the loss is {losses[-1]:g}")
    return None


def zero_loss(curve: Curve) -> Sighting | None:
    """A policy's loss is 0 whenever its advantages are centred, so that is no sign."""
    steps = [step for step in curve.steps if step.loss is not None]
    last = list(takewhile(lambda step: step.loss == 0, reversed(steps)))
    if not last or curve.is_reinforcement:
        return None
    earlier = [step.loss for step in steps[: -len(last)] if step.loss]
    if earlier and abs(earlier[-1]) < curve.limits.rounds_to_zero_below:
        return None
    has_no_gradient = not earlier and last[0].grad_norm == 0
    if len(last) < curve.limits.lasting_lines and not has_no_gradient:
        return None
    # With gradients it may be a policy whose rewards were cut from the text, or a very small loss.
    has_gradients = any(step.grad_norm for step in last)
    return Sighting("zero-loss", f"the loss is 0{_extent(last, steps)}", is_clear=not has_gradients)


def zero_gradients(curve: Curve) -> Sighting | None:
    steps = [step for step in curve.steps if step.grad_norm is not None]
    last = list(takewhile(lambda step: step.grad_norm == 0, reversed(steps)))
    if len(last) < curve.limits.lasting_lines:
        return None
    # Some prompts give a policy nothing to learn, and a loss that has reached 0 has no gradient.
    expects_some = curve.is_reinforcement or last[0].loss == 0
    if expects_some and len(last) < len(steps):
        return None
    losses = [step.loss for step in reversed(last) if step.loss]
    third = max(len(losses) // 3, 1)
    if losses and median(losses[-third:]) < median(losses[:third]) * (1 - curve.limits.fall_that_shows_learning):
        return None
    return Sighting("zero-gradients", f"grad_norm is 0{_extent(last, steps)}")


def _has_overflowed(step: LossLine) -> bool:
    return _is_bad(step.loss) or _is_bad(step.grad_norm)


def _is_bad(figure: float | None) -> bool:
    return figure is not None and not math.isfinite(figure)


def _word(figure: float | None) -> str:
    return "NaN" if figure is None or math.isnan(figure) else "infinite"


def _extent(last: Sequence[LossLine], steps: Sequence[LossLine]) -> str:
    """Return where in the run `last` is. It lists the final steps backwards."""
    if len(last) == len(steps):
        return " in every loss line"
    if last[-1].epoch is not None:
        return f" from epoch {last[-1].epoch:g} on"
    return " in the last loss lines"
