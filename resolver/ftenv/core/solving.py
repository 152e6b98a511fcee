"""What the planner asks of a solver and of the package index, without knowing which tool answers."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from packaging.version import Version

from ftenv.core.errors import NoSolutionError
from ftenv.core.indexes import Indexes
from ftenv.core.pin import Pin

Resolver = Literal["uv", "pip-tools"]


class ConflictError(NoSolutionError):
    """The solver proved that the problem has no solution. The message is the solver's own."""


@dataclass(frozen=True)
class Problem:
    """One question to a solver."""

    requirements: tuple[str, ...]
    constraints: tuple[str, ...] = ()
    preferred: tuple[Pin, ...] = ()
    """Versions that the solver keeps wherever they fit."""
    find_links: tuple[str, ...] = ()
    provided: tuple[Pin, ...] = ()
    """Packages that the solver takes as they are: present, and in need of nothing."""

    def extends(self, other: "Problem") -> bool:
        """Return whether this is `other` with more requirements, and with no constraint lifted."""
        adds_requirements = set(self.requirements) > set(other.requirements)
        keeps_constraints = set(self.constraints) >= set(other.constraints)
        the_rest = replace(self, requirements=other.requirements, constraints=other.constraints)
        return adds_requirements and keeps_constraints and the_rest == other


class Solver(Protocol):
    """Something that resolves a whole dependency graph."""

    def solve(self, problem: Problem) -> tuple[Pin, ...]:
        """Return a pin for every package that the problem needs.

        Raises ConflictError, UnreachableError, or FtenvError if the solver itself failed.
        """


class PackageIndex(Protocol):
    """The facts about releases that the database lacks. Every answer is for one target."""

    @property
    def indexes(self) -> Indexes:
        """The index options that the answers follow."""

    def hashed(self, pins: Sequence[Pin], problem: Problem) -> tuple[Pin, ...]:
        """Return `pins`, which answer `problem`, with the hashes of their files."""

    def newest_wheel(self, requirement: str) -> Version | None:
        """Return the newest release that meets `requirement` and has a wheel."""

    def newest_before(self, days: Mapping[str, datetime.date]) -> dict[str, Version]:
        """Return each package's newest release by its day, or nothing if that is not known for all of them."""

    def uploaded(self, pins: Sequence[Pin], find_links: tuple[str, ...]) -> dict[str, datetime.date]:
        """Return the day of each release, where the index gives it."""

    def without_wheels(self, pins: Sequence[Pin], find_links: tuple[str, ...]) -> set[str]:
        """Return the names of the pins that must be built from source."""
