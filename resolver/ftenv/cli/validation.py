"""Printing an image's validation, for `build` and `smoke --image`."""

from typing import TYPE_CHECKING

from ftenv.cli.output import Output
from ftenv.core.finding import Report

if TYPE_CHECKING:
    from ftenv.commands.validate_image.result import Validation

_STYLES = {"passed": "", "warned": "yellow", "skipped": "dim", "failed": "bold red"}


def show_validation(validation: "Validation", output: Output) -> None:
    output.report(Report.of(*validation.report.errors, *validation.report.warnings, *validation.report.not_checked))
    output.say()
    for step in validation.steps:
        output.say(str(step), _STYLES[step.outcome])
    output.say()
