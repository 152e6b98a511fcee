"""The stacks between the good end and the bad one, and which of them can work."""

from collections.abc import Callable, Collection, Iterable, Mapping

from packaging.version import Version

from ftenv.judge.bisection.lines import Line, Lines, Point, Step, differing, line_between, span_between
from ftenv.judge.bisection.needs import demand_clashes
from ftenv.judge.bisection.obstacles import Obstacles
from ftenv.judge.planner.clash import Clash, Plan
from ftenv.judge.planner.domain import Domain, Release, mask_of
from ftenv.judge.planner.lessons import Needs
from ftenv.judge.planner.model import Choice, Model

ListReleases = Callable[[str, Version, Version], Iterable[Version]]
"""Gives a package's releases between two versions."""


class StackSpace:
    """A line has only its two ends until `open_lines`, since listing releases may take the index."""

    def __init__(
        self,
        good: Point,
        bad: Point,
        weights: Mapping[str, float],
        list_releases: ListReleases,
        obstacles_on: Callable[[Lines], Obstacles],
        held: Collection[str] = (),
    ) -> None:
        """`weights` says how suspect each package that moved is, the most suspect first.

        The packages in `held` never leave their lines.
        """
        names = dict.fromkeys([*weights, *sorted(good.keys() | bad.keys())])
        self.lines: dict[str, Line] = {name: line_between(good.get(name), bad.get(name)) for name in names}
        self.good: Point = {name: line[0] for name, line in self.lines.items()}
        self.bad: Point = {name: line[-1] for name, line in self.lines.items()}
        self.weights = weights
        self.held = held
        self.seen: dict[Step, Needs] = {}
        """What each release that was installed requires."""
        self._list_releases = list_releases
        self._obstacles_on = obstacles_on
        self._obstacles: Obstacles | None = None
        self._opened: set[str] = set()
        self._models: dict[bool, Model] = {}

    def open_lines(self, names: Iterable[str]) -> bool:
        """Give these packages' lines the releases between their ends. Return whether any line has grown."""
        has_grown = False
        for name in [name for name in names if name not in self._opened]:
            self._opened.add(name)
            span = span_between(self.good[name], self.bad[name])
            line = line_between(self.good[name], self.bad[name], self._list_releases(name, *span) if span else ())
            if line != self.lines[name]:
                self.lines[name] = line
                has_grown = True
        if has_grown:
            self._obstacles = None
            self._models.clear()
        return has_grown

    def learn(self, point: Point, needs: Mapping[str, Needs]) -> None:
        """Take note of what some of the point's releases turned out to require."""
        for name, own in needs.items():
            if point.get(name):
                self.seen[point[name]] = own
                self._models.clear()

    def steps(self, name: str, start: Point, end: Point) -> Line:
        """Return the package's steps from one point to another, both included. They may go either way."""
        line = self.lines[name]
        return tuple(line[position] for position in _through(line.index(start[name]), line.index(end[name])))

    def objection(self, point: Point) -> str | None:
        """Return why the stack cannot work, if that is known."""
        plan = self._plan(point)
        clashes = self._model(is_wary=False).clashes
        return next((clash.cause.text for clash in clashes if clash.happens_in(plan)), None)

    def nearest(
        self, start: Point, end: Point, moves: Point, *, is_wary: bool, ends_only: bool = False
    ) -> Point | None:
        """Return the stack nearest to `start`, on the way to `end`, that can work and goes at least as far as `moves`.

        A wary search also avoids the soft obstacles. With `ends_only`, each package is as in `start` or as in `end`.
        """
        model = self._model(is_wary=is_wary)
        plainly = {**start, **moves}
        plan = self._plan(plainly)
        if not any(clash.happens_in(plan) for clash in model.clashes):
            return plainly

        last = self._plan(end)
        ways = {}
        for name, position in plan.items():
            ways[name] = [position, last[name]] if ends_only else _through(position, last[name])
        choice = Choice(model)
        masks = {name: mask_of(way) for name, way in ways.items()}
        if not choice.is_possible(masks):
            return None
        choice.require(masks)
        for name in dict.fromkeys([*moves, *differing(start, end)]):
            choice.settle(name, ways[name])
        return {name: self.lines[name][position] for name, position in choice.plan().items()}

    def _plan(self, point: Point) -> Plan:
        return {name: line.index(point[name]) for name, line in self.lines.items()}

    def _model(self, *, is_wary: bool) -> Model:
        if is_wary not in self._models:
            obstacles = self._obstacles or self._obstacles_on(self.lines)
            self._obstacles = obstacles
            clashes = [*obstacles.firm, *demand_clashes(self.lines, obstacles.demands, self.seen, self.held)]
            if is_wary:
                clashes += obstacles.soft
            domains = {name: _domain(name, line) for name, line in self.lines.items()}
            self._models[is_wary] = Model(domains, self._not_at_an_end(clashes))
        return self._models[is_wary]

    def _not_at_an_end(self, clashes: Iterable[Clash]) -> list[Clash]:
        """What the good end has does no harm, and what the bad end has may be the fault that is looked for."""
        good = self._plan(self.good)
        bad = self._plan(self.bad)
        return [clash for clash in clashes if not clash.happens_in(good) and not clash.happens_in(bad)]


def _domain(name: str, line: Line) -> Domain:
    """The planner orders a package's values by version, so each step takes its number for one."""
    return Domain(name, [Release(Version(str(position))) for position in range(len(line))], {})


def _through(first: int, last: int) -> list[int]:
    direction = 1 if last >= first else -1
    return list(range(first, last + direction, direction))
