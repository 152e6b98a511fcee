"""Answering from the database where its known-good releases already satisfy a problem, with no index."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging import tags
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ftenv.core.pin import Pin
from ftenv.core.requires import reachable_requirements
from ftenv.core.solving import Problem, Solver
from ftenv.core.target import Target
from ftenv.database.database import Database
from ftenv.database.releases import ShippedRelease


@dataclass(frozen=True)
class Shipped:
    """A solver that chooses nothing: it takes the preferred versions as they are, or leaves the problem to `solver`."""

    solver: Solver
    target: Target
    database: Database
    local_packages: frozenset[str] = frozenset()
    """The packages of which the user has files of their own."""

    def solve(self, problem: Problem) -> tuple[Pin, ...]:
        return self._from_database(problem) or self.solver.solve(problem)

    def unbuilt(self, pins: Sequence[Pin]) -> set[str] | None:
        """Return the names of the pins that have no wheel, or None unless the database knows all of `pins`."""
        releases = self._releases(pins)
        if len(releases) != len(pins):
            return None
        return {name for name, release in releases.items() if release.tags is None}

    def _from_database(self, problem: Problem) -> tuple[Pin, ...] | None:
        """Return the preferred pins that the problem needs, or None unless they meet every requirement."""
        if problem.find_links or problem.provided:
            return None
        try:
            requirements = self._applying(problem.requirements)
            constraints = self._applying(problem.constraints)
        except InvalidRequirement:  # a URL or a folder
            return None
        preferred = {pin.name: pin for pin in problem.preferred}
        if not all(self._is_met(requirement, preferred) for requirement in requirements):
            return None

        releases = self._releases(list(preferred.values()))
        parents = self._parents(requirements, preferred, releases)
        if parents is None:
            return None
        if not all(self._is_met(constraint, preferred) for constraint in constraints if constraint.name in parents):
            return None

        pins = []
        for name in sorted(parents):
            hashes = tuple(f"sha256:{digest}" for digest in releases[name].hashes.split())
            pins.append(Pin(name, preferred[name].version, via=tuple(sorted(parents[name])), hashes=hashes))
        return tuple(pins)

    def _parents(
        self, requirements: Sequence[Requirement], preferred: Mapping[str, Pin], releases: Mapping[str, ShippedRelease]
    ) -> dict[str, set[str]] | None:
        """Return each package that is needed, with those that require it; or None if a requirement is not met."""
        roots = [(requirement.name, extra) for requirement in requirements for extra in ("", *requirement.extras)]
        declared = {name: release.requires for name, release in releases.items()}
        parents: dict[str, set[str]] = {requirement.name: set() for requirement in requirements}
        for parent, requirement in reachable_requirements(roots, declared, self.target.markers):
            if not self._is_met(requirement, preferred):
                return None
            parents.setdefault(requirement.name, set())
            if parent != requirement.name:
                parents[requirement.name].add(parent)
        return parents

    def _applying(self, lines: Sequence[str]) -> list[Requirement]:
        """Return the requirements whose markers hold on the target, with their names normalized."""
        found = []
        for requirement in map(Requirement, lines):
            if not requirement.marker or requirement.marker.evaluate(self.target.markers):
                requirement.name = canonicalize_name(requirement.name)
                found.append(requirement)
        return found

    def _is_met(self, requirement: Requirement, preferred: Mapping[str, Pin]) -> bool:
        """Return whether the preferred release is known here, is in range, and has the extras."""
        pin = preferred.get(requirement.name)
        if requirement.url or pin is None or pin.version is None:
            return False
        release = self._release(pin)
        if release is None or pin.version not in requirement.specifier:
            return False
        return all(canonicalize_name(extra) in release.extras for extra in requirement.extras)

    def _releases(self, pins: Sequence[Pin]) -> dict[str, ShippedRelease]:
        releases = {}
        for pin in pins:
            if release := self._release(pin):
                releases[pin.name] = release
        return releases

    def _release(self, pin: Pin) -> ShippedRelease | None:
        """Return the database's record of the pin, if the target can install it as the stack had it."""
        if pin.url or pin.version is None or pin.name in self.local_packages:
            return None
        release = self.database.shipped(pin.name).get(pin.version)
        if release is None:
            return None
        if release.python and f"{self.target.python}.0" not in release.python:
            return None
        if release.tags is not None and self._tags.isdisjoint(release.tags.split()):
            return None
        return release

    @cached_property
    def _tags(self) -> frozenset[str]:
        """The wheel tags that the target can install."""
        major, minor = map(int, str(self.target.python).split(".")[:2])
        abi = f"cp{major}{minor}"
        glibc_minor = self.target.glibc.minor if self.target.glibc else 0
        levels = ["manylinux1", "manylinux2010", "manylinux2014"]
        levels += [f"manylinux_2_{level}" for level in range(glibc_minor + 1)]
        platforms = [f"{level}_{self.target.arch}" for level in levels]

        usable = list(tags.cpython_tags((major, minor), [abi], platforms))
        usable += tags.compatible_tags((major, minor), abi, platforms)
        return frozenset(str(tag) for tag in usable)
