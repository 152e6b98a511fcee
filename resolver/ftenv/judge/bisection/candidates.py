"""The stacks worth trying between one that passes and one that fails, the most telling first."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ftenv.judge.bisection.lines import Point, Step, differing
from ftenv.judge.bisection.space import StackSpace

_OTHER_ORDERS = 6


def candidates(space: StackSpace, low: Point, high: Point) -> Iterator[Point]:
    """Yield stacks that move whole packages, then those that move by releases, and last the known-bad ones."""
    yield from _Way(space, low, high, by_releases=False, is_wary=True).stacks()
    space.open_lines(differing(low, high))
    yield from _Way(space, low, high, by_releases=True, is_wary=True).stacks()
    yield from _Way(space, low, high, by_releases=False, is_wary=False).stacks()
    yield from _Way(space, low, high, by_releases=True, is_wary=False).stacks()


@dataclass(frozen=True)
class _Way:
    space: StackSpace
    low: Point
    high: Point
    by_releases: bool
    is_wary: bool

    def stacks(self) -> Iterator[Point]:
        """Only skips, and packages that must move together, make a search read beyond the first."""
        names = differing(self.low, self.high)
        chain = self._chain(names)
        yield from chain[:1]

        # A skip may come of parting two packages, which another order keeps together.
        for seed in range(_OTHER_ORDERS if len(names) > 1 else 0):
            shuffled = random.Random(seed).sample(names, len(names))
            yield from self._chain(shuffled)[:1]
        yield from chain[1:]

        for name in names:
            if point := self._moved(self.low, name):
                yield point

    def _chain(self, names: Sequence[str]) -> list[Point]:
        """Return the stacks on the way as the packages move one after another, those nearest the middle first."""
        chain = []
        point = self.low
        for name in names:
            # A package that would take all the rest along waits, so that the others can go without it.
            while point[name] != self.high[name] and (further := self._moved(point, name)):
                point = further
                chain.append(point)
        half = self._share(self.high) / 2
        return sorted(chain, key=lambda point: abs(self._share(point) - half))

    def _moved(self, point: Point, name: str) -> Point | None:
        """Return `point` with the package moved on, and with whatever must move along, if that is short of `high`."""
        step: Step = self.space.steps(name, point, self.high)[1] if self.by_releases else self.high[name]
        moved = self.space.nearest(point, self.high, {name: step}, is_wary=self.is_wary, ends_only=not self.by_releases)
        return None if moved == self.high else moved

    def _share(self, point: Point) -> float:
        """Return how much of the suspicion lies between `low` and the point. A package's releases share its own."""
        share = 0.0
        for name, weight in self.space.weights.items():
            if point[name] != self.low[name]:
                gone = len(self.space.steps(name, self.low, point)) - 1
                whole = len(self.space.steps(name, self.low, self.high)) - 1
                share += weight * gone / whole
        return share
