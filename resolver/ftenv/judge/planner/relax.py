"""When the pins cannot work: the fewest that conflict, and the smallest change that frees them."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.errors import NoSolutionError, UnreachableError
from ftenv.core.pin import Pin
from ftenv.core.reporter import Reporter
from ftenv.core.versions import pinned_version, public, without_tags
from ftenv.judge.planner.attempt import Candidate
from ftenv.judge.planner.goal import Goal

MAX_SUSPECTS = 8
_NO_LIMIT = SpecifierSet()
_PACKAGE_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")

# What stands in for the user's limits on some packages.
_Limits: TypeAlias = Mapping[str, SpecifierSet]
# A search is unreachable where it would take PyTorch's index.
_Failure: TypeAlias = NoSolutionError | UnreachableError


@dataclass(frozen=True)
class Relaxation:
    conflict: tuple[str, ...]
    """The packages whose limits cannot all hold; without any one, the rest can. Empty if they were not found."""
    changes: Mapping[str, Version | None]
    """The version that each package gets whose limit has to change."""
    goal: Goal
    """The goal with those changes."""
    result: Candidate


def relax(
    goal: Goal, failure: NoSolutionError, search: Callable[[Goal], Candidate], reporter: Reporter
) -> Relaxation | None:
    """Return the smallest change to the user's limits with which `search` succeeds, or None if no change helps."""
    return _Relaxer(goal, failure, search, reporter).run()


class _Distance(NamedTuple):
    """How far a release is from those that were asked for. Of two that are equally far, the newer sorts first."""

    releases: int
    is_older: bool


class _Relaxer:
    def __init__(
        self, goal: Goal, failure: NoSolutionError, search: Callable[[Goal], Candidate], reporter: Reporter
    ) -> None:
        self._goal = goal
        self._search = search
        self._reporter = reporter
        self._limited = goal.specifiers.keys() - {pin.name for pin in goal.provided}
        self._outcomes: dict[frozenset[tuple[str, SpecifierSet]], Candidate | _Failure] = {frozenset(): failure}

    def run(self) -> Relaxation | None:
        suspects = self._suspects()
        if suspects is None:
            return None
        limits = self._fewest_to_lift(suspects)
        for name in limits:
            limits[name] = self._closest_pin(name, limits)
        result = self._answer(limits)
        if result is None:
            return None
        return Relaxation(
            conflict=self._smallest_conflict(suspects),
            changes={name: result.version(name) for name in limits},
            goal=self._goal.with_limits(limits),
            result=result,
        )

    def _suspects(self) -> set[str] | None:
        """Lift the limits that each failure blames until a search succeeds, and return their packages."""
        suspects: set[str] = set()
        while True:
            outcome = self._try(_lifted(suspects))
            if isinstance(outcome, Candidate):
                return suspects
            newly_blamed = self._blamed(outcome) - suspects
            suspects |= newly_blamed
            if not newly_blamed or len(suspects) > MAX_SUSPECTS:
                return None

    def _blamed(self, failure: _Failure) -> set[str]:
        """Return the limited packages that a failure names, in its message or its findings."""
        named = set(_PACKAGE_NAME.findall(str(failure)))
        for finding in failure.findings:
            named.update(finding.packages)
        return self._limited & named

    def _fewest_to_lift(self, suspects: set[str]) -> dict[str, SpecifierSet]:
        """Put each limit back if it can be, those that matter most first, and return the rest, lifted."""
        names = self._by_importance(suspects)
        for name in tuple(names):
            others = [other for other in names if other != name]
            if self._answer(_lifted(others)):
                names = others
        return _lifted(names)

    def _smallest_conflict(self, suspects: set[str]) -> tuple[str, ...]:
        """Drop each limit if the rest fail without it, and without all that were never suspected."""
        conflict = set(suspects)
        if not self._fail_alone(conflict):  # a limit that no message names holds one of them in place
            conflict = set(self._limited)
            if len(conflict) > MAX_SUSPECTS:
                return ()
        for name in self._by_importance(conflict):
            if len(conflict) > 1 and self._fail_alone(conflict - {name}):
                conflict.remove(name)
        return tuple(sorted(conflict))

    def _fail_alone(self, names: set[str]) -> bool:
        """Return whether the limits on `names` fail even when every other limit is lifted."""
        return self._answer(_lifted(self._limited - names)) is None

    def _closest_pin(self, name: str, limits: _Limits) -> SpecifierSet:
        """Return a pin on the known release that works and is nearest to what was asked for.

        Return no limit if nothing works that is nearer than what the search chooses by itself.
        """
        mined = self._goal.database.mined.get(name)
        unlimited = self._answer(limits)
        chosen = unlimited.version(name) if unlimited else None
        if mined is None or chosen is None or public(chosen) not in mined.releases:
            return _NO_LIMIT

        known = sorted(release for release in mined.releases if release not in mined.yanked or release == chosen)
        distance = _distance_from(self._goal.specifier(name), known)
        to_chosen = distance(public(chosen))
        nearer = [release for release in sorted(known, key=distance) if distance(release) < to_chosen]
        plausible = [release for release in nearer if self._is_plausible(name, release, limits)]
        if plausible and self._answer(_pinning(name, plausible[0], limits)):
            return _pin(plausible[0])

        # What the packages declare is known only to the solver, so bisect towards the release that worked.
        same_side = [release for release in plausible[1:] if distance(release).is_older == to_chosen.is_older]
        return self._bisect(name, same_side, limits)

    def _bisect(self, name: str, releases: Sequence[Version], limits: _Limits) -> SpecifierSet:
        """Return a pin on the first of `releases` that works, given that all after it work too."""
        best = _NO_LIMIT
        while releases:
            middle = len(releases) // 2
            if self._answer(_pinning(name, releases[middle], limits)):
                best = _pin(releases[middle])
                releases = releases[:middle]
            else:
                releases = releases[middle + 1 :]
        return best

    def _is_plausible(self, name: str, release: Version, limits: _Limits) -> bool:
        """Return whether the database has nothing against `release` beside the user's other pins."""
        goal = self._goal.with_limits(_pinning(name, release, limits))
        pins = [Pin(other, pinned_version(limit)) for other, limit in goal.specifiers.items() if pinned_version(limit)]
        environment = replace(goal.environment(pins), complete=False)
        return not any(name in error.packages for error in goal.objections(environment).errors)

    def _by_importance(self, names: Iterable[str]) -> list[str]:
        """Return the core packages in the database's order, and then the others by name."""
        remaining = set(names)
        core = [name for name in self._goal.database.packages.core if name in remaining]
        return core + sorted(remaining.difference(core))

    def _answer(self, limits: _Limits) -> Candidate | None:
        """Return what the search finds under `limits`, or None if it fails."""
        outcome = self._try(limits)
        return outcome if isinstance(outcome, Candidate) else None

    def _try(self, limits: _Limits) -> Candidate | _Failure:
        key = frozenset(limits.items())
        if key not in self._outcomes:
            self._reporter.detail(f"Searching again with {_describe(limits)}")
            try:
                self._outcomes[key] = self._search(self._goal.with_limits(limits))
            except (NoSolutionError, UnreachableError) as failure:
                self._outcomes[key] = failure
        return self._outcomes[key]


def _distance_from(specifier: SpecifierSet, known: Sequence[Version]) -> Callable[[Version], _Distance]:
    """Return a measure of how far each of the sorted `known` releases is from those that `specifier` allows."""
    wanted = without_tags(specifier)
    asked = [position for position, release in enumerate(known) if release in wanted]
    if not asked:
        is_below_all = (wanted & f">={known[0]}").is_unsatisfiable()
        asked = [0] if is_below_all else [len(known) - 1]

    def distance(release: Version) -> _Distance:
        position = known.index(release)
        return _Distance(releases=min(abs(position - other) for other in asked), is_older=position < asked[0])

    return distance


def _lifted(names: Iterable[str]) -> dict[str, SpecifierSet]:
    return dict.fromkeys(names, _NO_LIMIT)


def _pinning(name: str, release: Version, limits: _Limits) -> _Limits:
    return {**limits, name: _pin(release)}


def _pin(release: Version) -> SpecifierSet:
    return SpecifierSet(f"=={release}")


def _describe(limits: _Limits) -> str:
    parts = [f"{name}{limits[name]}" if limits[name] else f"no limit on {name}" for name in sorted(limits)]
    return " and ".join(parts)
