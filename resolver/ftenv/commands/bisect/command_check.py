"""The user's command as the check. Its exit status means what it does to `git bisect run`."""

import hashlib
import math
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from ftenv.commands.bisect.check import TIMED_OUT, End, WrongEndError
from ftenv.commands.bisect.journal import Observation
from ftenv.commands.trial import Trial, TrialOutcome
from ftenv.core.errors import FtenvError, InputError
from ftenv.core.reporter import Reporter
from ftenv.core.secrets.text import excerpt, scrub
from ftenv.judge.bisection.number import WatchedNumber
from ftenv.judge.drafts.command import command_fault, number_fault
from ftenv.judge.drafts.draft import Fault
from ftenv.readers.logs.log import parse_log

_SKIP = 125
_HIGHEST_BAD = 127
_SHOWN_LINES = 12
_LONGEST_LINE = 300
_LARGEST_SCRIPT = 2**20


class CommandCheck:
    def __init__(
        self, command: Sequence[str], watched: WatchedNumber | None, timeout: float, where: str, reporter: Reporter
    ) -> None:
        self._folder = Path.cwd()
        self.inputs = (ascii(command), ascii(self._folder), _digests_of_files(command), watched, timeout)
        self.where = where
        self._command = command
        self._watched = watched
        self._timeout = timeout
        self._reporter = reporter
        self._expected: float | None = None
        """The good end's number."""
        self._may_hang = True
        """Whether running out of time may be the fault."""

    def check_ends(self, observe: Callable[[End], Observation]) -> list[str]:
        good = observe("good")
        if good.verdict != "good":
            raise WrongEndError("good", good)
        self._expected = good.number
        bad = observe("bad")
        if bad.verdict != "bad":
            raise WrongEndError("bad", bad)
        self._may_hang = bad.detail.startswith(TIMED_OUT)
        return []

    def run(self, trial: Trial) -> Observation:
        outcome = trial.run_command(self._command, self._folder, timeout=self._timeout, follow=self._show)
        output = _last_lines(outcome.output)
        if outcome.status is not None and not 0 <= outcome.status <= _HIGHEST_BAD:
            ending = f"signal {-outcome.status}" if outcome.status < 0 else f"status {outcome.status}"
            raise FtenvError(
                f"the command ended with {ending}, which stops the search. The same ftenv command resumes it. "
                f"If this crash is the fault, give the command as sh -c 'COMMAND || exit 1'.\n{output}".rstrip()
            )
        if outcome.passed and not outcome.used_the_environment:
            raise InputError(
                "the command never started the Python in which the stack is installed, so it proves nothing. "
                "Call `python` or a launcher by its bare name, and activate no other environment."
            )
        return replace(self._judge(outcome), output=output)

    def fault(self, failure: Observation) -> Fault:
        if self._watched and self._expected is not None and failure.detail.startswith(f"{self._watched.label} is "):
            return number_fault(self._command, self._folder, failure.detail, self._watched, self._expected)
        return command_fault(self._command, self._folder, failure.detail)

    def _judge(self, outcome: TrialOutcome) -> Observation:
        if outcome.timed_out:
            return Observation("bad" if self._may_hang else "skip", f"{TIMED_OUT} {self._timeout:g} s")
        if outcome.status == _SKIP:
            return Observation("skip", f"the command ended with status {_SKIP}")
        if not outcome.passed:
            return Observation("bad", _error_in(outcome.output) or f"the command ended with status {outcome.status}")
        if self._watched is None:
            return Observation("good")

        number = self._watched.last_in(outcome.output)
        if number is None:
            return Observation("skip", f"the command printed no number after {self._watched.label!r}")
        detail = f"{self._watched.label} is {number:.10g}"
        if not math.isfinite(number):
            return Observation("bad", detail)
        if self._expected is None or self._watched.agrees(number, self._expected):
            return Observation("good", detail, number=number)
        return Observation("bad", f"{detail}, and {self._expected:.10g} at the good end", number=number)

    def _show(self, text: str) -> None:
        for line in text.splitlines():
            self._reporter.detail(f"  {line}")


def _error_in(output: str) -> str:
    error = parse_log(output).error
    return excerpt(error.summary, _LONGEST_LINE).partition("\n")[0] if error else ""


def _last_lines(output: str) -> str:
    lines = scrub(output).strip().splitlines()[-_SHOWN_LINES:]
    return "\n".join(f"  {line[:_LONGEST_LINE]}" for line in lines)


def _digests_of_files(command: Sequence[str]) -> list[str]:
    """The verdicts of an earlier run do not hold for a script or a config that has been edited since."""
    digests = []
    for word in re.split(r"[\s='\"]", " ".join(command)):
        if os.access(word, os.R_OK) and Path(word).is_file() and Path(word).stat().st_size <= _LARGEST_SCRIPT:
            digests.append(hashlib.sha256(Path(word).read_bytes()).hexdigest())
    return digests
