"""From a stack that passes and one that fails, to the releases that make the difference.

The search takes it that a fault, once there, stays as more packages move towards the bad end.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from ftenv.judge.bisection.candidates import candidates
from ftenv.judge.bisection.lines import Line, Point, differing
from ftenv.judge.bisection.space import StackSpace

TrialVerdict = Literal["good", "bad", "skip", "unfit"]
"""An unfit stack turned out to break a requirement, so it was not run."""


@dataclass(frozen=True)
class Crossing:
    """Two stacks with none left to try between them. The first passes, and the second fails."""

    good: Point
    bad: Point
    untried: Line
    """The releases of `package` between the two."""
    skipped: int
    """How many stacks between the two were skipped."""

    @property
    def package(self) -> str:
        """The most suspect of the packages that differ. The others could not be moved apart from it."""
        return differing(self.good, self.bad)[0]

    @property
    def is_exact(self) -> bool:
        return not self.untried and not self.skipped


@dataclass(frozen=True)
class Bisection:
    crossings: tuple[Crossing, ...]
    """The fault takes all of them together."""
    is_enough: bool
    """Whether the good end was seen to fail with only these moves, and those that they force."""
    nearest_good: Point
    """Of the stacks that passed, the one most like the bad end."""
    has_other_faults: bool
    """Whether the bad end still fails with a culprit moved back."""


def find_culprits(space: StackSpace, judge: Callable[[Point], TrialVerdict]) -> Bisection:
    """The good end must be known to pass, and the bad end to fail. `judge` is asked once about any other stack."""
    return _Search(space, judge).run()


class _Search:
    def __init__(self, space: StackSpace, judge: Callable[[Point], TrialVerdict]) -> None:
        self._space = space
        self._judge = judge
        self._verdicts: dict[Line, TrialVerdict] = {_key(space.good): "good", _key(space.bad): "bad"}

    def run(self) -> Bisection:
        crossings = [self._narrow(self._space.good, self._space.bad)]
        while True:
            # If the culprits so far pass by themselves, the fault takes one more.
            failing = crossings[-1].bad
            alone, verdict = self._try_moves(self._space.good, failing, _moves(crossings, failing))
            if verdict == "bad":
                break
            crossing = self._narrow(alone, failing)
            if self._verdict(crossing.good) != "good":
                break
            crossings.append(crossing)

        nearest_good, has_other_faults = self._nearest_good(crossings)
        return Bisection(tuple(crossings), verdict == "bad", nearest_good, has_other_faults)

    def _narrow(self, low: Point, high: Point) -> Crossing:
        while True:
            decisive = (
                point for point in candidates(self._space, low, high) if self._verdict(point) in ("good", "bad")
            )
            lessons = len(self._space.seen)
            point = next(decisive, None)
            if point and self._verdict(point) == "good":
                low = point
            elif point:
                high = point
            elif len(self._space.seen) == lessons:
                return self._crossing(low, high)

    def _crossing(self, low: Point, high: Point) -> Crossing:
        ways = [self._space.steps(name, low, high) for name in low]
        skips = [key for key, verdict in self._verdicts.items() if verdict == "skip"]
        between = [key for key in skips if all(step in way for step, way in zip(key, ways, strict=True))]
        package = differing(low, high)[0]
        return Crossing(low, high, self._space.steps(package, low, high)[1:-1], len(between))

    def _nearest_good(self, crossings: Sequence[Crossing]) -> tuple[Point, bool]:
        """Try the bad end with one culprit moved back. Return the best stack, and whether such a try failed."""
        bad = self._space.bad
        has_other_faults = False
        for crossing in crossings:
            point, verdict = self._try_moves(bad, self._space.good, _moves([crossing], crossing.good))
            if verdict == "good":
                return point, False
            has_other_faults |= verdict == "bad"

        passed = [dict(zip(bad, key, strict=True)) for key, verdict in self._verdicts.items() if verdict == "good"]
        latest_first = reversed(passed)
        return min(latest_first, key=lambda point: len(differing(point, bad))), has_other_faults

    def _try_moves(self, start: Point, end: Point, moves: Point) -> tuple[Point, TrialVerdict]:
        """Try `start` with `moves`, and with as few of the other moves towards `end` as can work."""
        tried = []
        while True:
            point = self._space.nearest(start, end, moves, is_wary=True)
            point = point or self._space.nearest(start, end, moves, is_wary=False) or end
            if self._space.open_lines(differing(start, point)):  # what moves along may not have to go so far
                continue
            verdict = self._verdict(point)
            if verdict != "unfit" or point in tried:
                return point, verdict
            tried.append(point)

    def _verdict(self, point: Point) -> TrialVerdict:
        key = _key(point)
        if key not in self._verdicts:
            self._verdicts[key] = "unfit" if self._space.objection(point) else self._judge(point)
        return self._verdicts[key]


def _moves(crossings: Sequence[Crossing], point: Point) -> Point:
    """Return the point's steps for the packages that differ in the crossings."""
    return {name: point[name] for crossing in crossings for name in differing(crossing.good, crossing.bad)}


def _key(point: Point) -> Line:
    """Every point has its packages in the order of the space's lines."""
    return tuple(point.values())
