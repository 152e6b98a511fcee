"""Whether the logged loss is the accumulation count times what the run's other figures say it should be."""

import math
from collections.abc import Collection, Iterator
from statistics import median
from typing import NamedTuple

from ftenv.database.silent import LossLimits
from ftenv.judge.diagnosis.loss_signs import Curve, Sighting

_UNTRAINED_PREFERENCE_LOSS = math.log(2)


class _Comparison(NamedTuple):
    """The logged loss beside another measure of the same thing."""

    loss: float
    expected: float
    source: str
    is_exact: bool
    """Whether the two are about equal in every healthy run."""

    @property
    def factor(self) -> float:
        return self.loss / self.expected


def inflated_loss(curve: Curve, counts: Collection[int], vocabulary: int | None) -> Sighting | None:
    """`counts` are the numbers of accumulation steps that the log gives."""
    losses = [step.loss for step in curve.steps if step.loss and math.isfinite(step.loss)]
    if not losses or curve.is_reinforcement:
        return None
    blind_guess = math.log(vocabulary or curve.limits.largest_vocabulary)
    comparisons = [*_with_evaluation(curve), *_with_untrained_preference(curve), *_with_tokens(curve, blind_guess)]
    if comparisons:
        return _judged(comparisons[0], counts, curve)

    has_other_measure = any(line.accuracy or line.margin for line in curve.lines)
    if has_other_measure or list(counts) == [1]:
        return None
    return _by_size_alone(losses[-curve.limits.lasting_lines :], max(counts, default=None), blind_guess, curve.limits)


def _by_size_alone(last: list[float], count: int | None, blind_guess: float, limits: LossLimits) -> Sighting | None:
    """A loss that is merely high is no clear sign. It only speaks for a rule whose versions are there."""
    loss = min(last)
    if count and loss / count < blind_guess < loss / (1 + limits.above_blind_guess):
        seen = f"the loss is {loss:.3g} with {count} steps, and a blind guess would lose {blind_guess:.3g}"
        return Sighting("inflated-loss", seen, is_clear=len(last) >= limits.lasting_lines)
    if loss >= (limits.high_loss if count else blind_guess):
        return Sighting("inflated-loss", f"the loss stays above {loss:.3g}", is_clear=False)
    return None


def _judged(comparison: _Comparison, counts: Collection[int], curve: Curve) -> Sighting | None:
    limits = curve.limits
    factor = comparison.factor
    if factor < limits.least_factor:
        return None
    seen = f"the loss is {comparison.loss:.3g}, about {factor:.2g} times {comparison.source}"
    tolerance = limits.tolerance if comparison.is_exact else 2 * limits.tolerance
    for count in counts:
        if count > 1 and abs(factor / count - 1) <= tolerance:
            return Sighting("inflated-loss", f"{seen}, with {count} steps")
    if not counts and comparison.is_exact and factor >= limits.least_factor_without_count:
        return Sighting("inflated-loss", seen)
    return None


def _with_evaluation(curve: Curve) -> Iterator[_Comparison]:
    """Compare the last eval_loss with the loss logged next to it.

    A logged loss is a mean over the steps before, so while it falls fast it is well above eval_loss in a healthy run.
    """
    places = [place for place, line in enumerate(curve.lines) if line.eval_loss and math.isfinite(line.eval_loss)]
    if not places:
        return
    place = places[-1]
    before = [line.loss for line in curve.lines[: place + 1] if line.loss]
    after = [line.loss for line in curve.lines[place + 1 :] if line.loss]
    nearest = [*before[-2:], *after[:1]][-2:]
    eval_loss = curve.lines[place].eval_loss
    if not nearest or not eval_loss:
        return
    is_steady = min(nearest) >= max(nearest) * (1 - curve.limits.tolerance)
    if is_steady or min(nearest) / eval_loss < curve.limits.least_factor:
        yield _Comparison(nearest[-1], eval_loss, f"eval_loss ({eval_loss:.3g})", is_exact=len(nearest) > 1)


def _with_untrained_preference(curve: Curve) -> Iterator[_Comparison]:
    """While the policy still equals its reference, DPO's loss is ln 2."""
    first = curve.steps[0]
    if first.loss and first.margin is not None and abs(first.margin) < curve.limits.rounds_to_zero_below:
        multiple = first.loss / _UNTRAINED_PREFERENCE_LOSS
        if math.isclose(multiple, round(multiple), rel_tol=curve.limits.rounds_to_zero_below):
            yield _Comparison(first.loss, _UNTRAINED_PREFERENCE_LOSS, "DPO's starting loss of 0.693", is_exact=True)


def _with_tokens(curve: Curve, blind_guess: float) -> Iterator[_Comparison]:
    """Compare the last losses with the entropy and the accuracy of the same tokens.

    A confident model on new data has a loss well above its entropy, so the accuracy must speak against the loss too.
    """
    steps = curve.steps[-curve.limits.lasting_lines :]
    losses = [step.loss for step in steps if step.loss]
    misses = [1 - step.accuracy for step in steps if step.accuracy and 0 < step.accuracy < 1]
    entropies = [step.entropy for step in steps if step.entropy and step.entropy > 0]
    if not losses or not misses:
        return
    loss = median(losses)
    miss = median(misses)
    by_accuracy = miss * curve.limits.usual_loss_per_miss
    if entropies and len(steps) > 1 and loss / by_accuracy >= curve.limits.least_factor:
        entropy = median(entropies)
        yield _Comparison(loss, entropy, f"the entropy ({entropy:.3g})", is_exact=True)
    elif loss / miss > blind_guess:
        yield _Comparison(loss, by_accuracy, f"what a token accuracy of {1 - miss:.2g} suggests", is_exact=False)
