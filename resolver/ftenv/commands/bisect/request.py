"""What `bisect` is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from packaging.version import Version

from ftenv.core.reporter import Reporter
from ftenv.judge.bisection.search import TrialVerdict
from ftenv.judge.changes.packages import PackageMove


@dataclass(frozen=True)
class BisectRequest:
    good: str
    """Anything that `diff` reads."""
    bad: str
    command: Sequence[str] = ()
    """Without one, each trial is the smoke train."""
    stdin: BinaryIO | None = None
    scenarios: Sequence[str] = ()
    """Each may be a list with commas."""
    features: Sequence[str] = ()
    cpu: bool = False
    number: str | None = None
    """The text before a number that the command prints."""
    tolerance: str | None = None
    timeout: float | None = None
    """The seconds for one trial."""
    python_version: str | None = None
    rules: bool = True
    restart: bool = False
    """Whether to forget the trials of a search that was cut short."""
    output: Path | None = None
    matrices: Path | None = None


@dataclass(frozen=True)
class TrialRecord:
    """One stack that was run, or that could not be installed."""

    number: int
    stack: str
    """In a few words."""
    moves: tuple[PackageMove, ...]
    """From the good end."""
    verdict: TrialVerdict
    detail: str
    seconds: float
    is_resumed: bool


@dataclass(frozen=True)
class Culprit:
    move: PackageMove
    """From the last release that passed to the first that failed."""
    along: tuple[PackageMove, ...]
    """The moves that could not be tried apart from it."""
    untried: tuple[Version, ...]
    """The releases between the two, any of which may be the first bad one."""
    skipped: int
    """How many stacks between the two were skipped."""

    @property
    def is_exact(self) -> bool:
        return not self.untried and not self.skipped


@dataclass(frozen=True)
class BisectResult:
    culprits: tuple[Culprit, ...]
    """The fault takes all of them together."""
    failure: str
    trials: tuple[TrialRecord, ...]
    nearest_good: tuple[PackageMove, ...]
    """What to change in the bad end, for a stack that passed."""
    lock: Path | None
    requirements: Path | None
    rule: Path | None
    reproduction: Path | None
    notes: tuple[str, ...]

    @property
    def is_exact(self) -> bool:
        return all(culprit.is_exact for culprit in self.culprits)


class BisectReporter(Reporter):
    def tried(self, trial: TrialRecord) -> None:
        """A trial has ended, or its verdict was kept from an earlier run."""
