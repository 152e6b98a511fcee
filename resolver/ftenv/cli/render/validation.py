"""An image's validation, as `build` and `smoke --image` print it."""

from ftenv.cli.output import Output
from ftenv.commands.validate_image.result import Validation
from ftenv.core.finding import Report

_STYLES = {"passed": "", "warned": "yellow", "skipped": "dim", "failed": "bold red"}


def show_validation(validation: Validation, output: Output) -> None:
    report = validation.report
    output.findings(Report.of(*report.errors, *report.warnings, *report.not_checked))
    output.say()
    for step in validation.steps:
        output.say(str(step), _STYLES[step.outcome])
    output.say()
