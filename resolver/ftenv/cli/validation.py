"""Printing an image's validation, for `build` and `smoke --image`."""

from typing import TYPE_CHECKING, Any

from ftenv.cli.output import Output, report_data
from ftenv.core.finding import Report
from ftenv.core.record import to_data

if TYPE_CHECKING:
    from ftenv.commands.validate_image.result import Validation

_STYLES = {"passed": "", "warned": "yellow", "skipped": "dim", "failed": "bold red"}


def show_validation(validation: "Validation", output: Output) -> None:
    output.report(Report.of(*validation.report.errors, *validation.report.warnings, *validation.report.not_checked))
    output.say()
    for step in validation.steps:
        output.say(str(step), _STYLES[step.outcome])
    output.say()


def validation_data(validation: "Validation") -> dict[str, Any]:
    return {
        "target": to_data(validation.target),
        "steps": to_data(validation.steps),
        "where": validation.training and validation.training.plan.where,
        **report_data(validation.report),
    }
