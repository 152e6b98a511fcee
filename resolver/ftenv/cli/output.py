"""Printing, for people and for programs."""

import io
import json
import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, TextIO

import typer

from ftenv.cli.printable import printable
from ftenv.cli.streams import emit
from ftenv.core.errors import FtenvError
from ftenv.core.finding import Finding, Report
from ftenv.core.finding_data import finding_data
from ftenv.core.reporter import Reporter
from ftenv.core.secrets.text import scrub_data

if TYPE_CHECKING:
    from rich.status import Status

_STYLES = {"error": "bold red", "warning": "bold yellow", "info": "cyan"}


class _Stream:
    """Lines are styled without rich, since importing it would take a sixth of doctor's time."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.is_terminal = bool(os.environ.get("FORCE_COLOR")) or self.file.isatty()
        self._is_styled = self.is_terminal and os.environ.get("TERM") != "dumb" and not os.environ.get("NO_COLOR")

    @property
    def file(self) -> TextIO:
        """It is looked up each time, since a spinner stands in for it while it turns."""
        stream: TextIO = getattr(sys, self._name)
        return stream

    def write(self, *parts: tuple[str, str], end: str = "\n") -> None:
        """Print texts, each in its style. No secret or control character is shown, and no line is wrapped."""
        styled = [self._styled(printable(text), style) for text, style in parts]
        emit("".join(styled) + end, self.file)

    def _styled(self, text: str, style: str) -> str:
        """`style` has any of "bold", "dim" and one colour."""
        if not self._is_styled or not style:
            return text
        words = style.split()
        colours = [word for word in words if word not in ("bold", "dim")]
        emphasis = {word: True for word in words if word in ("bold", "dim")}
        return typer.style(text, fg=colours[0] if colours else None, **emphasis)


class Output(Reporter):
    """The terminal. When stdout is kept for a JSON or Markdown document, all that is for people goes to stderr."""

    def __init__(self, *, as_json: bool, as_markdown: bool = False, verbose: bool = False) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a batch job's locale may be ASCII
            sys.stdout.reconfigure(errors="backslashreplace")
        self.as_json = as_json
        self.as_markdown = as_markdown
        self._verbose = verbose
        self._errors = _Stream("stderr")
        self._spinner: Status | None = None
        self.people = self._errors if as_json or as_markdown else _Stream("stdout")

    def progress(self, text: str) -> None:
        self._errors.write((text, "dim"))

    def detail(self, text: str) -> None:
        if self._verbose:
            self.progress(text)

    def findings(self, report: Report) -> None:
        _write_findings(report.findings, self.people)
        if report.not_checked:
            self.say()
        for each in report.not_checked:
            self.say(f"not checked: {each.subject}: {each.reason}", "yellow")

    def working(self, text: str) -> AbstractContextManager[object]:
        if not self._errors.is_terminal:
            return nullcontext()
        from rich.console import Console
        from rich.text import Text

        self._spinner = Console(stderr=True, soft_wrap=True).status(Text(printable(text)))
        return self._spinner

    def confirm(self, question: str) -> bool:
        """The answer is no, unless someone at a terminal says yes."""
        if not sys.stdin.isatty():
            return False
        if self._spinner:  # it would draw over the question
            self._spinner.stop()
        self._errors.write((f"{question} [y/N] ", ""), end="")
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    def say(self, text: str = "", style: str = "") -> None:
        self.people.write((text, style))

    def document(self, data: dict[str, Any]) -> None:
        """Print `data`, if JSON was asked for."""
        if self.as_json:
            self.whole(json.dumps(scrub_data(data), indent=2))

    @staticmethod
    def whole(text: str) -> None:
        """Print a whole document on stdout. Its secrets must be gone already."""
        emit(f"{text}\n", sys.stdout)

    def failure(self, error: FtenvError) -> None:
        self._errors.write(("error: ", _STYLES["error"]), (str(error), ""))
        _write_findings(error.findings, self._errors)
        self.document({"error": str(error), "findings": [finding_data(finding) for finding in error.findings]})


def _write_findings(findings: Iterable[Finding], stream: _Stream) -> None:
    for finding in findings:
        label = (f"\n{finding.severity}: ", _STYLES[finding.severity])
        stream.write(label, (finding.title, "bold"), (f"  [{finding.id}]", "dim"))
        stream.write((f"  cause: {finding.cause}\n  fix: {finding.fix}", ""))
        for evidence in finding.evidence:
            stream.write((f"  {evidence.kind}: {evidence.source}", "dim"))
