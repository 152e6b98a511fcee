"""What validation ran, and on what."""

from dataclasses import dataclass
from typing import Any, Literal

from ftenv.core.finding import Report
from ftenv.core.finding_data import report_data
from ftenv.core.record import Record, to_data
from ftenv.core.target import Target
from ftenv.system.interpreters.interpreter import Interpreter
from ftenv.system.smoke.result import SmokeResult

Outcome = Literal["passed", "warned", "failed", "skipped"]


class ValidationStep(Record, frozen=True):
    name: str
    outcome: Outcome
    detail: str

    def __str__(self) -> str:
        return f"{self.outcome:7} {self.name}: {self.detail}"


@dataclass(frozen=True)
class Validation:
    interpreter: Interpreter
    target: Target
    """What the image was judged for, which need not be what it trained on."""
    steps: tuple[ValidationStep, ...]
    report: Report
    training: SmokeResult | None

    @property
    def error(self) -> str | None:
        return next((f"{step.name}: {step.detail}" for step in self.steps if step.outcome == "failed"), None)

    @property
    def trained_on(self) -> str | None:
        return self.training.plan.describe() if self.training and not self.training.error else None


def validation_data(validation: Validation) -> dict[str, Any]:
    return {
        "target": to_data(validation.target),
        "steps": to_data(validation.steps),
        "where": validation.training and validation.training.plan.where,
        **report_data(validation.report),
    }
