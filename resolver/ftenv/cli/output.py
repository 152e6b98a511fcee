"""Printing, for people and for programs."""

import datetime
import io
import json
import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, TextIO

import click

from ftenv.cli.printable import printable
from ftenv.cli.streams import emit
from ftenv.core.environment import Environment
from ftenv.core.errors import FtenvError
from ftenv.core.finding import Finding, Report
from ftenv.core.finding_data import finding_data
from ftenv.core.record import to_data
from ftenv.core.reporter import Reporter
from ftenv.core.secrets.text import scrub_data
from ftenv.core.target import Target

if TYPE_CHECKING:
    from rich.status import Status


_OLD_AFTER_DAYS = 60
_STYLES = {"error": "bold red", "warning": "bold yellow", "info": "cyan"}


def environment_data(environment: Environment, target: Target) -> dict[str, Any]:
    return {
        "python": target.python,
        "driver": target.driver,
        **to_data(target),
        "packages": to_data(environment.packages),
        "features": sorted(environment.features),
        "host": to_data(environment.host),
    }


def age_data(date: datetime.date | None) -> dict[str, Any]:
    days = (datetime.date.today() - date).days if date else None
    return {"date": to_data(date), "age_days": days, "old": days is None or days > _OLD_AFTER_DAYS}


class _Stream:
    """Lines are styled by click, since importing rich would take a sixth of doctor's time."""

    def __init__(self, name: str) -> None:
        self._name, self.is_terminal = name, bool(os.environ.get("FORCE_COLOR") or getattr(sys, name).isatty())
        self._is_styled = self.is_terminal and os.environ.get("TERM") != "dumb" and not os.environ.get("NO_COLOR")

    @property
    def file(self) -> TextIO:
        """Looked up each time: a spinner stands in for it while it turns."""
        stream: TextIO = getattr(sys, self._name)
        return stream

    def write(self, *parts: tuple[str, str], end: str = "\n") -> None:
        """Texts with their styles. No secret or control character is shown, and a long command stays one line."""
        emit("".join(self._styled(printable(text), style) for text, style in parts) + end, self.file)

    def _styled(self, text: str, style: str) -> str:
        if not (self._is_styled and style):
            return text
        colour = next((word for word in style.split() if word not in ("bold", "dim")), None)
        return click.style(text, fg=colour, bold="bold" in style or None, dim="dim" in style or None)


class Output(Reporter):
    def __init__(self, *, as_json: bool, as_markdown: bool = False) -> None:
        self.as_json = as_json
        if isinstance(sys.stdout, io.TextIOWrapper):  # a batch job's locale may be ASCII
            sys.stdout.reconfigure(errors="backslashreplace")
        self._errors = _Stream("stderr")
        self._spinner: Status | None = None
        self.people = self._errors if as_json or as_markdown else _Stream("stdout")

    def say(self, text: str = "", style: str = "") -> None:
        self.people.write((text, style))

    def progress(self, text: str) -> None:
        self._errors.write((text, "dim"))

    def working(self, text: str) -> AbstractContextManager[object]:
        if not self._errors.is_terminal:
            return nullcontext()
        from rich.console import Console
        from rich.text import Text

        self._spinner = Console(stderr=True, soft_wrap=True).status(Text(printable(text)))
        return self._spinner

    def confirm(self, question: str) -> bool:
        """No, unless someone at a terminal says yes."""
        if not sys.stdin.isatty():
            return False
        if self._spinner:  # it would draw over the question
            self._spinner.stop()
        self._errors.write((f"{question} [y/N] ", ""), end="")
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    def document(self, data: dict[str, Any]) -> None:
        if self.as_json:
            self.result(json.dumps(scrub_data(data), indent=2))

    @staticmethod
    def result(text: str) -> None:
        """A whole document on stdout, from which the secrets are gone already."""
        emit(f"{text}\n", sys.stdout)

    def report(self, report: Report) -> None:
        self._findings(report.findings, self.people)
        if report.not_checked:
            self.say()
        for each in report.not_checked:
            self.say(f"not checked: {each.subject}: {each.reason}", "yellow")

    def age(self, date: datetime.date | None) -> None:
        """Says so if the database, which ends on `date`, is old."""
        if (age := age_data(date))["old"]:
            state = f"is {age['age_days']} days old, and knows no release after {date}" if date else "has no contracts"
            self.say(f"The database {state}. Upgrade ftenv, or name newer data with --matrices.", "yellow")

    def failure(self, error: FtenvError) -> None:
        self._errors.write(("error: ", _STYLES["error"]), (str(error), ""))
        self._findings(error.findings, self._errors)
        self.document({"error": str(error), "findings": list(map(finding_data, error.findings))})

    @staticmethod
    def _findings(findings: Iterable[Finding], stream: _Stream) -> None:
        for finding in findings:
            label = (f"\n{finding.severity}: ", _STYLES[finding.severity])
            stream.write(label, (finding.title, "bold"), (f"  [{finding.id}]", "dim"))
            stream.write((f"  cause: {finding.cause}\n  fix: {finding.fix}", ""))
            for evidence in finding.evidence:
                stream.write((f"  {evidence.kind}: {evidence.source}", "dim"))
