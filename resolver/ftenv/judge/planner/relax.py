"""When the pins cannot work: the fewest that conflict, and the smallest change that frees them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.errors import NoSolutionError, UnreachableError
from ftenv.core.pin import Pin
from ftenv.core.versions import exactly, public, without_tags
from ftenv.database.stacks import CORE
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.planner.attempt import Candidate
from ftenv.judge.planner.goal import Goal

MAX_SUSPECTS = 8
_ANY = SpecifierSet()


@dataclass(frozen=True)
class Relaxation:
    conflict: tuple[str, ...]
    """The packages whose limits cannot all hold; without any one, the rest can. Empty if they were not found."""
    changes: Mapping[str, Version | None]
    goal: Goal
    result: Candidate


def relax(goal: Goal, failure: NoSolutionError, search: Callable[[Goal], Candidate]) -> Relaxation | None:
    """None if no change to the user's limits helps."""
    return _Relaxer(goal, search).run(failure)


class _Relaxer:
    def __init__(self, goal: Goal, search: Callable[[Goal], Candidate]) -> None:
        self._goal, self._search = goal, search
        self._limited = goal.specifiers.keys() - {pin.name for pin in goal.provided}
        self._tried: dict[frozenset[tuple[str, SpecifierSet]], Candidate | NoSolutionError | UnreachableError] = {}

    def run(self, failure: NoSolutionError) -> Relaxation | None:
        self._tried[frozenset()] = failure
        suspects: list[str] = []
        while not isinstance(answer := self._try(dict.fromkeys(suspects, _ANY)), Candidate):
            more = sorted(self._blamed(answer) - set(suspects), key=_worth)
            suspects += more
            if not more or len(suspects) > MAX_SUSPECTS:
                return None
        # Each limit is put back if it can be, those that matter most first.
        limits = dict.fromkeys(sorted(suspects, key=_worth), _ANY)
        for name in list(limits):
            fewer = {other: limit for other, limit in limits.items() if other != name}
            limits = fewer if self._works(fewer) else limits
        for name in limits:
            limits[name] = self._closest(name, limits)
        result = self._works(limits)
        if result is None:
            return None
        changes = {name: result.version(name) for name in limits}
        return Relaxation(self._conflict(suspects), changes, self._goal.with_limits(limits), result)

    def _conflict(self, suspects: list[str]) -> tuple[str, ...]:
        """Each limit is dropped if the rest fail without it, and without all that were never suspected."""

        def fails(names: set[str]) -> bool:
            return not self._works(dict.fromkeys(self._limited - names, _ANY))

        conflict = set(suspects)
        if not fails(conflict):  # a limit that no message names holds one of them in place
            conflict = set(self._limited)
            if len(conflict) > MAX_SUSPECTS:
                return ()
        for name in sorted(conflict, key=_worth):
            conflict -= {name} if len(conflict) > 1 and fails(conflict - {name}) else set()
        return tuple(sorted(conflict))

    def _blamed(self, failure: NoSolutionError | UnreachableError) -> set[str]:
        words = set(re.findall(r"[a-z0-9]+(?:-[a-z0-9]+)*", str(failure)))
        return self._limited & (words | {name for finding in failure.findings for name in finding.packages})

    def _closest(self, name: str, limits: Mapping[str, SpecifierSet]) -> SpecifierSet:
        """A pin on the known release that works and is nearest to what was asked for."""
        mined, free = self._goal.database.mined.get(name), self._works(limits)
        found = free.version(name) if free else None
        if mined is None or found is None or public(found) not in mined.releases:
            return _ANY
        known = sorted(release for release in mined.releases if release not in mined.yanked or release == found)
        wanted = without_tags(self._goal.specifier(name))
        asked = [index for index, release in enumerate(known) if release in wanted]
        asked = asked or [0 if (wanted & f">={known[0]}").is_unsatisfiable() else len(known) - 1]

        def distance(release: Version) -> tuple[int, bool]:
            return min(abs(known.index(release) - index) for index in asked), known.index(release) < asked[0]

        nearer = [each for each in sorted(known, key=distance) if distance(each) < distance(public(found))]
        plausible = [each for each in nearer if self._is_plausible(name, each, limits)]
        if plausible and self._works({**limits, name: _pin(plausible[0])}):
            return _pin(plausible[0])
        # What the packages declare is known only to the solver, so bisect towards the release that worked.
        line = [each for each in plausible[1:] if distance(each)[1] == distance(public(found))[1]]
        best = _ANY
        while line:
            middle = len(line) // 2
            if self._works({**limits, name: _pin(line[middle])}):
                best, line = _pin(line[middle]), line[:middle]
            else:
                line = line[middle + 1 :]
        return best

    def _is_plausible(self, name: str, release: Version, limits: Mapping[str, SpecifierSet]) -> bool:
        """Whether the database has nothing against `release` beside the user's other pins."""
        goal = self._goal.with_limits({**limits, name: _pin(release)})
        pins = [Pin(other, exactly(limit)) for other, limit in goal.specifiers.items() if exactly(limit)]
        environment = replace(goal.environment(pins), complete=False)
        return not any(name in error.packages for error in evaluate(environment, goal.target, goal.database).errors)

    def _works(self, limits: Mapping[str, SpecifierSet]) -> Candidate | None:
        answer = self._try(limits)
        return answer if isinstance(answer, Candidate) else None

    def _try(self, limits: Mapping[str, SpecifierSet]) -> Candidate | NoSolutionError | UnreachableError:
        key = frozenset(limits.items())
        if key not in self._tried:
            try:
                self._tried[key] = self._search(self._goal.with_limits(limits))
            except (NoSolutionError, UnreachableError) as failure:  # the second: it would take PyTorch's index
                self._tried[key] = failure
        return self._tried[key]


def _worth(name: str) -> tuple[int, str]:
    return CORE.index(name) if name in CORE else len(CORE), name


def _pin(release: Version) -> SpecifierSet:
    return SpecifierSet(f"=={release}")
