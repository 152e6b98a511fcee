"""A parsed log, and which of its errors came first."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from ftenv.readers.logs.exits import Exit, exits
from ftenv.readers.logs.layouts import as_python_prints
from ftenv.readers.logs.lines import Line, clean
from ftenv.readers.logs.outcome import finish_of, with_outcome
from ftenv.readers.logs.tracebacks import TRAINING, Failure, Raised, failures

# What a launcher says of a child that failed, and a rank of a peer that did.
_LAUNCHER = re.compile(
    r"ChildFailedError|CalledProcessError|ProcessExitedException|SignalException|KeyboardInterrupt|SystemExit"
    r"|AlgorithmError|UnexpectedStatusException|ExecuteUserScriptError|TrainingFailedError|(?:ActorDied|RayActor)Error"
    r"|failed \(exitcode|exits with return code|crashed with exit code|Exited with exit code"
)
_LAUNCHERS_CODE = re.compile(
    r"distributed.(?:run|launch|elastic)|accelerate.commands|bin.(?:torchrun|accelerate)|runpy"
)
_PEER = re.compile(
    r"Connection (?:reset|closed) by (?:remote )?peer|Broken pipe|BrokenPipeError|EOFError|Socket Timeout"
    r"|[Ww]atchdog caught collective|NCCL communicator was aborted|remote process exited|ncclRemoteError|failed to recv"
    r"|RendezvousConnectionError|DataLoader worker \(pid\(s\) [\d, ]+\) exited unexpectedly|Engine core initialization"
)
_ERROR_LINE = re.compile(
    r"(?:^|[:\[] ?)(?:fatal )?(?:error|Error|ERROR|FATAL|CRITICAL)(?:[:\]] ?\S| response| <class)|NCCL WARN|^Failed to "
    r"|CUDA (?:error|out of memory)|[Cc]annot import name '|No module named '|has no attribute '|an unexpected keyword"
    r"|undefined symbol: |Watchdog caught|nvcc fatal|^Error no kernel|^\xd7 \w"
)
_ROUTINE = re.compile(r"collect2: |pip's dependency resolver")  # DeepSpeed's import tries the linker
_FALLBACK = re.compile(r"(?i)fall(?:ing|s)? ?back|\b(?:ignoring|skipping|retrying|continuing)\b|^Exception in thread")
_PASSAGE_LINES, _MOST_READINGS = 30, 3
_PROBES = ("KeyError", "AttributeError", "StopIteration", "_queue.Empty", "queue.Empty")


@dataclass(frozen=True)
class Log:
    lines: tuple[Line, ...]
    """Each distinct one, in order."""
    failures: tuple[Failure, ...]
    """Each distinct one, the likeliest to have ended the run first."""
    exits: tuple[Exit, ...]
    ended_well: bool = False
    """Training finished, and no process is reported to have failed after that."""

    @cached_property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @property
    def has_finished(self) -> bool:
        """Whether training reached its end, whatever happened then."""
        return self.ended_well or "train_runtime" in self.text

    @cached_property
    def root(self) -> Failure | None:
        """An error that the run outlived is not it, if the log tells how the run did end."""
        first = self.failures[0] if self.failures else None
        has_other_end = self.has_finished or any(each.signal for each in self.exits)
        return None if first and (first.was_handled or (first.was_survived and has_other_end)) else first

    @property
    def other_readings(self) -> tuple["Log", ...]:
        """This log with each later exception that could have ended the run as its root."""
        later = (each for each in self.failures[1:] if each.chain[0].kind and not (each.was_survived or _echo(each)))
        return tuple(
            replace(self, failures=(root, *(each for each in self.failures if each is not root)))
            for root in islice(later, _MOST_READINGS)
        )

    @property
    def error(self) -> Raised | None:
        """The exception that best stands for the root failure: its first, unless that only wraps or probes."""
        if self.root is None:
            return None
        chain = [raised for raised in self.root.chain if raised.summary] or [self.root.chain[0]]
        telling = (each for each in chain if each.kind not in _PROBES and not each.is_wrapper)
        return next(telling, chain[-1])

    @property
    def is_echo(self) -> bool:
        """Whether the root failure only reports that something else failed."""
        return self.root is not None and _echo(self.root) > 0


def parse_log(text: str) -> Log:
    lines = list(as_python_prints(clean(text)))
    distinct = {line.text: line for line in lines if line.text}
    found = list(failures(lines))
    trained_until = next((index for index in reversed(range(len(lines))) if TRAINING.search(lines[index].text)), 0)
    # Buffered output can follow a fatal traceback, so only another failure after it shows that the run went on.
    fails_later = any(each.start > trained_until and not _echo(each) for each in found)
    found = [replace(each, was_survived=True) if fails_later and each.end < trained_until else each for each in found]
    found = _with_handled(found, lines, trained_until)
    found += (replace(each, was_survived=each.end < trained_until) for each in _error_lines(lines, found))
    finish = finish_of(lines)
    found = [with_outcome(each, lines, finish) for each in found]
    ranked: dict[str, Failure] = {}
    for failure in sorted(found, key=_rank):
        ranked.setdefault(re.sub(r"\d+", "0", failure.summary[:200]), failure)
    kept = tuple(replace(each, passage=_passage(each, lines)) for each in ranked.values())
    return Log(tuple(distinct.values()), kept, tuple(exits(distinct)), ended_well=finish is not None)


def _with_handled(found: list[Failure], lines: Sequence[Line], trained_until: int) -> list[Failure]:
    """A logger prints the traceback of an exception that was caught right under its own line."""
    logged = {
        each.start for each in found if each.frames and each.start > 1 and _FALLBACK.search(lines[each.start - 2].text)
    }
    if not logged:
        return found
    own = [each for each in found if each.frames and each.start not in logged and not _echo(each)]
    last = max(own, key=lambda each: each.start, default=None)

    def was_handled(failure: Failure) -> bool:
        is_threads = lines[failure.start - 2].text.startswith("Exception in thread")  # which others then wait for
        fails_otherwise = last is not None and last.start > failure.end and last.summary != failure.summary
        return failure.end < trained_until or (fails_otherwise and not is_threads)

    return [
        replace(each, was_survived=True, was_handled=True) if each.start in logged and was_handled(each) else each
        for each in found
    ]


def _passage(failure: Failure, lines: Sequence[Line]) -> str:
    """From the line above it, which in an excerpt may be the code that raised."""
    first = max(failure.start - bool(failure.chain[0].kind), failure.end - _PASSAGE_LINES, 0)
    return "\n".join(line.text for line in lines[first : failure.end + 1] if not line.is_warning)


def _rank(failure: Failure) -> tuple[bool, int, bool, bool, int]:
    """An exception comes before a mere line, and one with its frames before one that is only quoted."""
    is_line = not failure.frames and not failure.chain[0].kind
    return failure.was_survived, max(_echo(failure), is_line), not failure.summary, not failure.frames, failure.start


def _echo(failure: Failure) -> int:
    """2 for a launcher's report, 1 for a rank that lost its peer, and 0 for an error of its own."""
    summaries = [raised.summary for raised in failure.chain if raised.summary]
    if not summaries:
        return 2 * all(_LAUNCHERS_CODE.search(frame.path) is not None for frame in failure.frames[-1:])
    levels = (2 if _LAUNCHER.search(each.partition("\n")[0]) else int(bool(_PEER.search(each))) for each in summaries)
    return min(levels)


def _error_lines(lines: Sequence[Line], exceptions: Sequence[Failure]) -> list[Failure]:
    """The errors of compilers, Docker, NCCL and schedulers."""
    quoted = {line for failure in exceptions for line in failure.text.split("\n")}
    return [
        Failure((Raised("", line.text),), index, index)
        for index, line in enumerate(lines)
        if not line.is_warning and _ERROR_LINE.search(line.text) and line.text not in quoted
        if not _ROUTINE.search(line.text)
    ]
