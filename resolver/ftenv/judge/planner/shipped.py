"""Answering from the database where its known-good releases already satisfy a problem, with no index."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging import tags
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ftenv.core.pin import Pin
from ftenv.core.requires import reached
from ftenv.core.solving import Problem, Solver
from ftenv.core.target import Target
from ftenv.database.database import Database
from ftenv.database.releases import ShippedRelease


@dataclass(frozen=True)
class Shipped:
    """It chooses nothing: it takes the preferred versions as they are, or leaves the problem to `solver`."""

    solver: Solver
    target: Target
    database: Database
    rivals: frozenset[str] = frozenset()
    """The packages of which the user has files of their own."""

    def solve(self, problem: Problem) -> tuple[Pin, ...]:
        return self._preferred(problem) or self.solver.solve(problem)

    def unbuilt(self, pins: Sequence[Pin]) -> set[str] | None:
        """Those that have no wheel. None unless all of `pins` are known here."""
        releases = {pin.name: release for pin in pins if (release := self._release(pin))}
        return {name for name, each in releases.items() if each.tags is None} if len(releases) == len(pins) else None

    def _preferred(self, problem: Problem) -> tuple[Pin, ...] | None:
        try:
            asked, limits = self._applying(problem.requirements), self._applying(problem.constraints)
        except InvalidRequirement:  # a URL or a folder
            return None
        pins = {pin.name: pin for pin in problem.preferred}
        if problem.find_links or problem.provided or not all(self._meets(each, pins) for each in asked):
            return None
        releases = {name: release for name, pin in pins.items() if (release := self._release(pin))}
        roots = [(each.name, extra) for each in asked for extra in ("", *each.extras)]
        via = defaultdict[str, set[str]](set, {each.name: set() for each in asked})
        for parent, each in reached(
            roots, {name: each.requires for name, each in releases.items()}, self.target.markers
        ):
            if not self._meets(each, pins):
                return None
            via[each.name] |= {parent} - {each.name}
        if not all(self._meets(each, pins) for each in limits if each.name in via):
            return None
        hashes = {name: tuple(f"sha256:{digest}" for digest in releases[name].hashes.split()) for name in via}
        return tuple(Pin(n, pins[n].version, via=tuple(sorted(via[n])), hashes=hashes[n]) for n in sorted(via))

    def _applying(self, lines: Sequence[str]) -> list[Requirement]:
        found = [
            each for each in map(Requirement, lines) if not each.marker or each.marker.evaluate(self.target.markers)
        ]
        for each in found:
            each.name = canonicalize_name(each.name)
        return found

    def _meets(self, requirement: Requirement, pins: dict[str, Pin]) -> bool:
        pin = pins.get(requirement.name)
        if requirement.url or not (pin and pin.version and (release := self._release(pin))):
            return False
        return pin.version in requirement.specifier and {*map(canonicalize_name, requirement.extras)} <= {
            *release.extras
        }

    def _release(self, pin: Pin) -> ShippedRelease | None:
        """If the target can install it as the stack had it."""
        is_plain = not pin.url and pin.name not in self.rivals
        release = self.database.shipped(pin.name).get(pin.version) if is_plain and pin.version else None
        if release is None or (release.python and f"{self.target.python}.0" not in release.python):
            return None
        return release if release.tags is None or not self._tags.isdisjoint(release.tags.split()) else None

    @cached_property
    def _tags(self) -> frozenset[str]:
        arch, python = self.target.arch, tuple(map(int, str(self.target.python).split(".")[:2]))
        glibc = self.target.glibc.minor if self.target.glibc else 0
        platforms = [f"manylinux{level}_{arch}" for level in (1, 2010, 2014, *(f"_2_{n}" for n in range(glibc + 1)))]
        abi = "cp{}{}".format(*python)
        usable = (*tags.cpython_tags(python, [abi], platforms), *tags.compatible_tags(python, abi, platforms))
        return frozenset(map(str, usable))
