"""What `matrix sweep` is asked, and what it answers."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ftenv.commands.bisect.request import BisectReporter
from ftenv.database.reproductions import Reproduction
from ftenv.database.sweeps import Boundary, SweptStack


@dataclass(frozen=True)
class SweepRequest:
    folder: Path
    """The database that gets the results."""
    packages: Sequence[str] = ()
    """By default, all that `packages.toml` lists as swept."""
    since: datetime.date | None = None
    """What was superseded before this day is left out."""
    every_release: bool = False
    torches: Sequence[str] = ()
    """The releases of torch to train with. By default, each release gets the torch of its time."""
    minutes: float | None = None
    """No trial or bisection starts after this long."""
    dry_run: bool = False
    matrices: Path | None = None


@dataclass(frozen=True)
class FoundBoundary:
    boundary: Boundary
    known: tuple[str, ...]
    """The rules and contracts that had this boundary already."""
    reproduction: Reproduction | None
    """That of the draft, or of a known rule that had none."""


@dataclass
class SweepResult:
    stacks: list[SweptStack] = field(default_factory=list)
    boundaries: list[FoundBoundary] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Why a release could not be trained, or a change bisected. The next sweep tries again."""
    unexplained: list[str] = field(default_factory=list)
    """The failures, of any sweep, that no rule accounts for."""
    releases_left: list[str] = field(default_factory=list)
    changes_left: list[str] = field(default_factory=list)
    not_in_the_ledger: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each package, the patches and yanked releases that have no entry."""

    @property
    def ok(self) -> bool:
        """Whether nothing came up that the database does not know."""
        return not self.problems and not self.unexplained and all(each.known for each in self.boundaries)


class SweepReporter(BisectReporter):
    def swept(self, stack: SweptStack) -> None:
        """A stack has been through the smoke train."""

    def bisected(self, found: FoundBoundary) -> None:
        """A change of outcome has been narrowed to its releases."""
