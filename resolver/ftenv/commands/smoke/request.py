"""What `smoke` is asked, and what it answers."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ftenv.core.finding import Report
from ftenv.core.reporter import Reporter
from ftenv.core.target import Target
from ftenv.core.target_flags import TargetFlags
from ftenv.system.interpreters.interpreter import Interpreter
from ftenv.system.smoke.plan import SmokePlan
from ftenv.system.smoke.result import SmokeResult
from ftenv.system.smoke.run import Watcher

if TYPE_CHECKING:
    from ftenv.commands.validate_image.result import Validation


@dataclass(frozen=True)
class SmokeRequest:
    folder: Path | None = None
    """The lock's folder, whose .venv is tested."""
    python: Path | None = None
    image: str | None = None
    flags: TargetFlags = field(default_factory=TargetFlags)
    """The target of `image`."""
    scenarios: Sequence[str] = ()
    """Each may be a list with commas."""
    model: str | None = None
    cpu: bool = False
    require_gpus: int = 0
    timeout: float = 600
    ranks_per_node: int | None = None
    node_count: int | None = None
    node_rank: int | None = None
    endpoint: str | None = None
    record: Path | None = None
    matrices: Path | None = None


@dataclass(frozen=True)
class SmokeOutcome:
    interpreter: Interpreter
    target: Target
    training: SmokeResult | None
    """None if an image failed a check before it could train."""
    error: str | None
    report: Report
    validation: Validation | None = None
    """Only an image has this, and `image_id`."""
    image_id: str | None = None


class SmokeReporter(Reporter):
    def training(self, python: Path, plan: SmokePlan, why_no_gpu: Sequence[str]) -> AbstractContextManager[Watcher]:
        """Marks the training of an environment. What it yields is given the scenarios' states as they change."""
        return nullcontext(lambda _states: None)

    def ended(self, outcome: SmokeOutcome) -> None:
        """This comes before the run is recorded, so that a record that cannot be written does not hide it."""
