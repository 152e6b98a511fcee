"""What a solver is asked."""

from dataclasses import dataclass, replace
from typing import Literal, Protocol

from ftenv.core.errors import NoSolutionError
from ftenv.core.pin import Pin

Resolver = Literal["uv", "pip-tools"]


class ConflictError(NoSolutionError):
    """The solver proved that the problem has no solution. The message is its own."""


@dataclass(frozen=True)
class Problem:
    requirements: tuple[str, ...]
    constraints: tuple[str, ...] = ()
    preferred: tuple[Pin, ...] = ()
    """Kept wherever they fit."""
    find_links: tuple[str, ...] = ()
    provided: tuple[Pin, ...] = ()
    """Taken as they are: present, and in need of nothing."""

    def extends(self, other: "Problem") -> bool:
        """Whether it is `other` with more requirements, and with no limit lifted."""
        return (
            {*self.requirements} > {*other.requirements}
            and {*self.constraints} >= {*other.constraints}
            and replace(self, requirements=other.requirements, constraints=other.constraints) == other
        )


class Solver(Protocol):
    def solve(self, problem: Problem) -> tuple[Pin, ...]:
        """Raises ConflictError, UnreachableError, or FtenvError if the solver itself failed."""
