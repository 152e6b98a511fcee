"""What became of each scenario, and of the run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ftenv.core.record import Record
from ftenv.system.smoke.plan import SmokePlan


class Scenario(Record, frozen=True):
    name: str
    outcome: Literal["waiting", "running", "passed", "failed", "skipped"] = "waiting"
    detail: str = ""
    """Why it failed, or was skipped."""
    proofs: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    losses: tuple[float, ...] = ()
    seconds: float = 0
    rank: int | None = None
    """The one to blame."""
    traceback: str = ""

    @property
    def summary(self) -> str:
        return self.detail or "; ".join((*self.proofs, *self.notes))


@dataclass(frozen=True)
class SmokeResult:
    plan: SmokePlan
    seconds: float
    passed: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    losses: tuple[float, ...] = ()
    error: str | None = None
    log: Path | None = None
    """The whole output, kept only after a failure. Each rank's own log is beside it."""
    traceback: str = ""
    """That of the rank that failed first."""
    scenarios: tuple[Scenario, ...] = ()

    @property
    def failed(self) -> tuple[Scenario, ...]:
        return tuple(each for each in self.scenarios if each.outcome == "failed")
