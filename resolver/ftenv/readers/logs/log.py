"""A parsed log, and which of its errors came first."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ftenv.core.frame import Frame
from ftenv.readers.logs.aborts import is_abort, with_aborts
from ftenv.readers.logs.bare_messages import find_bare_message
from ftenv.readers.logs.dates import last_date
from ftenv.readers.logs.dumps import find_dumps, without_dumps
from ftenv.readers.logs.echoes import Echo, echo_of, is_own_error
from ftenv.readers.logs.exits import Exit, exits
from ftenv.readers.logs.layouts import as_python_prints
from ftenv.readers.logs.lines import Line, clean, plain
from ftenv.readers.logs.losses import LossLine, read_losses
from ftenv.readers.logs.outcome import finish_of, with_outcome
from ftenv.readers.logs.traceback_reader import TRAINING_STEP, find_tracebacks
from ftenv.readers.logs.tracebacks import Failure, Raised

_ERROR_LINE = re.compile(
    r"(?:^|[:\[] ?)(?:fatal )?(?:error|Error|ERROR|FATAL|CRITICAL)(?:[:\]] ?\S| response| <class)|NCCL WARN|^Failed to "
    r"|CUDA (?:error|out of memory)|[Cc]annot import name '|No module named '|has no attribute '|an unexpected keyword"
    r"|undefined symbol: |Watchdog caught|nvcc fatal|^Error no kernel|^\xd7 \w"
)
_ROUTINE = re.compile(r"collect2: |pip's dependency resolver")  # DeepSpeed's import tries the linker
_FALLBACK = re.compile(r"(?i)fall(?:ing|s)? ?back|\b(?:ignoring|skipping|retrying|continuing)\b|^Exception in thread")
_PASSAGE_LINES = 30
_MOST_READINGS = 3
# Code often catches these on purpose, and then raises the error that matters.
_PROBES = ("KeyError", "AttributeError", "StopIteration", "_queue.Empty", "queue.Empty")
_INTERRUPT = "KeyboardInterrupt"
_ASKED_TO_STOP = ("SIGINT", "SIGTERM")


@dataclass(frozen=True)
class Log:
    lines: tuple[Line, ...]
    """Each distinct one, in order."""
    failures: tuple[Failure, ...]
    """Each distinct one, the likeliest to have ended the run first."""
    exits: tuple[Exit, ...]
    ended_well: bool = False
    """Training finished, and no process is reported to have failed after that."""
    date: datetime.date | None = None
    """The day of its last timestamp."""
    losses: tuple[tuple[LossLine, ...], ...] = ()
    """The loss lines of each run."""
    dumped: tuple[tuple[Frame, ...], ...] = ()
    """The main threads of live processes, as py-spy or faulthandler showed them."""
    interrupted: tuple[tuple[Frame, ...], ...] = ()
    """Where each process was when Ctrl-C reached it."""

    @cached_property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @property
    def has_finished(self) -> bool:
        """Whether training reached its end, whatever happened then."""
        return self.ended_well or "train_runtime" in self.text

    @cached_property
    def root(self) -> Failure | None:
        """The failure that ended the run. One that the run outlived is not it, if the log tells how it did end."""
        if not self.failures:
            return None
        first = self.failures[0]
        has_other_end = self.has_finished or any(reported.signal for reported in self.exits)
        if first.was_handled or (first.was_survived and has_other_end):
            return None
        return first

    @property
    def has_crashed(self) -> bool:
        """Whether an exception, an abort or a signal ended the run, and not someone who stopped it."""
        was_raised = self.root is not None and bool(self.root.chain[0].kind or self.root.is_abort)
        if was_raised and not self.is_echo:
            return True
        if self.interrupted or self.ended_well:
            return False
        return was_raised or any(reported.signal not in _ASKED_TO_STOP for reported in self.exits)

    @property
    def other_readings(self) -> tuple["Log", ...]:
        """This log with each later exception that could have ended the run as its root."""
        readings = []
        for root in self.failures[1:]:
            is_exception = bool(root.chain[0].kind)
            if is_exception and not root.was_survived and is_own_error(root):
                others = [failure for failure in self.failures if failure is not root]
                readings.append(replace(self, failures=(root, *others)))
            if len(readings) == _MOST_READINGS:
                break
        return tuple(readings)

    @property
    def error(self) -> Raised | None:
        """The exception that best stands for the root failure: its first, unless that only wraps or probes."""
        if self.root is None:
            return None
        named = [raised for raised in self.root.chain if raised.summary]
        if not named:
            return self.root.chain[0]
        for raised in named:
            if raised.kind not in _PROBES and not raised.is_wrapper:
                return raised
        return named[-1]

    @property
    def is_echo(self) -> bool:
        """Whether the root failure only reports that something else failed."""
        return self.root is not None and not is_own_error(self.root)


def parse_log(text: str) -> Log:
    """Return the log's lines, failures and exit codes. Any text is accepted."""
    text = plain(text)
    lines = list(as_python_prints(clean(text)))
    dumps = find_dumps(lines)
    losses = read_losses(text)
    last_step = _last_training_step(lines)
    finish = finish_of(lines)

    failures = find_tracebacks(without_dumps(lines, dumps))
    failures = _mark_survived(failures, last_step)
    failures = _mark_handled(failures, lines, last_step)
    interrupted = [raised.frames for each in failures for raised in each.chain if raised.kind == _INTERRUPT]
    has_exception = bool(failures)
    failures += _error_lines(lines, failures, last_step)
    failures = with_aborts(failures, lines, dumps)
    if not has_exception and not losses:
        failures += _bare_messages(lines, failures)
    failures = [with_outcome(failure, lines, finish) for failure in failures]
    failures = _distinct(sorted(failures, key=_rank))

    lines_by_text = {line.text: line for line in lines if line.text}
    return Log(
        lines=tuple(lines_by_text.values()),
        failures=tuple(replace(failure, passage=_passage(failure, lines)) for failure in failures),
        exits=tuple(exits(lines_by_text)),
        ended_well=finish is not None,
        date=last_date(text),
        losses=losses,
        dumped=() if "Fatal Python error" in text else tuple(dump.frames for dump in dumps if dump.is_main),
        interrupted=tuple(frames for frames in interrupted if frames),
    )


def _bare_messages(lines: Sequence[Line], failures: Sequence[Failure]) -> list[Failure]:
    """Return a pasted message. One without a type counts only where the log reports no other error."""
    message = find_bare_message(lines)
    if message is None or (failures and not message.chain[0].kind):
        return []
    return [message]


def _last_training_step(lines: Sequence[Line]) -> int:
    """Return the index of the last line that reports a loss, or 0."""
    for index in reversed(range(len(lines))):
        if TRAINING_STEP.search(lines[index].text):
            return index
    return 0


def _mark_survived(failures: list[Failure], last_step: int) -> list[Failure]:
    """Mark the failures that training outlived.

    Buffered output can follow a fatal traceback, so only another failure after it shows that the run went on.
    """
    fails_later = any(failure.start > last_step and is_own_error(failure) for failure in failures)
    if not fails_later:
        return failures
    return [replace(failure, was_survived=True) if failure.end < last_step else failure for failure in failures]


def _mark_handled(failures: list[Failure], lines: Sequence[Line], last_step: int) -> list[Failure]:
    """Mark the exceptions that the program caught and logged, if it then trained on or failed in another way."""
    logged_starts = {failure.start for failure in failures if _follows_a_fallback(failure, lines)}
    if not logged_starts:
        return failures
    unlogged = [failure for failure in failures if failure.frames and failure.start not in logged_starts]
    last_own = max(filter(is_own_error, unlogged), key=lambda failure: failure.start, default=None)

    def was_handled(failure: Failure) -> bool:
        if failure.end < last_step:
            return True
        if _line_above(failure, lines).startswith("Exception in thread"):  # which others then wait for
            return False
        return last_own is not None and last_own.start > failure.end and last_own.summary != failure.summary

    marked = []
    for failure in failures:
        if failure.start in logged_starts and was_handled(failure):
            failure = replace(failure, was_survived=True, was_handled=True)
        marked.append(failure)
    return marked


def _follows_a_fallback(failure: Failure, lines: Sequence[Line]) -> bool:
    """A logger prints the traceback of an exception that was caught right under its own line."""
    if not failure.frames or failure.start < 2:
        return False
    return _FALLBACK.search(_line_above(failure, lines)) is not None


def _line_above(failure: Failure, lines: Sequence[Line]) -> str:
    """Return the line above the traceback's heading, which is itself above the first frame."""
    return lines[failure.start - 2].text


def _error_lines(lines: Sequence[Line], exceptions: Sequence[Failure], last_step: int) -> list[Failure]:
    """Return the errors of compilers, Docker, NCCL and schedulers, which are single lines."""
    in_exceptions = set()
    for failure in exceptions:
        in_exceptions.update(failure.text.split("\n"))

    errors = []
    for index, line in enumerate(lines):
        if line.is_warning or not _ERROR_LINE.search(line.text):
            continue
        if line.text in in_exceptions or _ROUTINE.search(line.text) or is_abort(line.text):
            continue
        raised = Raised(kind="", message=line.text)
        errors.append(Failure(chain=(raised,), start=index, end=index, was_survived=index < last_step))
    return errors


def _rank(failure: Failure) -> tuple[bool, Echo, bool, bool, int]:
    """Return a key that sorts the likeliest cause first.

    An exception comes before a mere line, and one with its frames before one that is only quoted.
    """
    echo = echo_of(failure)
    is_native = failure.is_abort and not failure.chain[0].kind
    is_mere_line = not failure.frames and not failure.chain[0].kind and not is_native
    if is_mere_line:
        echo = max(echo, Echo.PEER)
    is_cut_short = not failure.summary
    is_only_quoted = not failure.frames and not is_native
    return failure.was_survived, echo, is_cut_short, is_only_quoted, failure.start


def _distinct(failures: Sequence[Failure]) -> list[Failure]:
    """Return the first of each group of failures that differ only in their numbers."""
    by_shape: dict[str, Failure] = {}
    for failure in failures:
        shape = re.sub(r"\d+", "0", failure.summary[:200])
        by_shape.setdefault(shape, failure)
    return list(by_shape.values())


def _passage(failure: Failure, lines: Sequence[Line]) -> str:
    """Return the failure's last lines as the log has them, without warnings."""
    first = failure.start
    if failure.chain[0].kind:
        first -= 1  # in an excerpt, the line above an exception may be the code that raised it
    first = max(first, failure.end - _PASSAGE_LINES, 0)
    return "\n".join(line.text for line in lines[first : failure.end + 1] if not line.is_warning)
