"""The last words of compiled code that ended its process, with no Python exception."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ftenv.readers.logs.dumps import ThreadDump
from ftenv.readers.logs.lines import Line
from ftenv.readers.logs.tracebacks import Failure, Raised

# Each pattern has words of which a line must hold one. Looking for those spares most lines the patterns.
_MESSAGES = {
    "LLVM ERROR": r"LLVM ERROR: \S",
    "UNREACHABLE": r"UNREACHABLE executed",
    "terminate called": r"terminate called (?:after throwing|without an active|recursively)",
    "Assertion": r"^(?!.*block: ?\[\d)(?>.*?:\d+: )(?>.*?Assertion ).* failed",  # not a GPU thread's
    "Check failed": r"Check failed: \S",
    "panicked at": r"thread .{1,80} panicked at",
    "(): ": r"^(?:free|malloc|realloc|munmap_chunk|malloc_consolidate)\(\): [a-z]",
    "corrupt": r"^(?:double free or corruption|corrupted (?:size vs\. prev_size|double-linked list))",
    "detected ***": r"\*\*\* (?:stack smashing|buffer overflow) detected",
    "access fault": r"Memory access fault by GPU",
    "Fatal Python": r"Fatal Python error: \S",
}
_ANY_WORDS = re.compile("|".join(map(re.escape, _MESSAGES)))
_CPP_EXCEPTION = "what()"
_ABORTED = "Fatal Python error: Aborted"
_FOLLOWS_WITHIN_LINES = 80


def with_aborts(failures: Sequence[Failure], lines: Sequence[Line], dumps: Sequence[ThreadDump]) -> list[Failure]:
    """Return `failures` and the log's aborts, each of these with the frames of the thread that died."""
    found = [replace(each, is_abort=each.chain[0].kind == _CPP_EXCEPTION) for each in failures]
    quoted = {text for failure in failures for text in failure.text.split("\n")}
    quoted.update(lines[failure.end].text for failure in failures)
    explained = {failure.start for failure in found if failure.is_abort}
    has_python_panic = any(raised.kind.endswith("PanicException") for each in failures for raised in each.chain)

    seen = set()
    for index, line in enumerate(lines):
        if line.text in seen or not is_abort(line.text):
            continue
        seen.add(line.text)
        if line.text in quoted or (has_python_panic and "panicked at" in line.text):
            continue
        if "terminate called" in line.text and not explained.isdisjoint(range(index, index + 4)):
            continue  # the exception's own line follows
        if _ABORTED in line.text and any(_just_before(index, other) for other in found):
            continue  # it only reports the signal that the earlier error raised
        found.append(_abort_at(index, lines))

    dying = [dump for dump in dumps if dump.is_current]
    return [_with_frames(failure, dying) if failure.is_abort else failure for failure in found]


def is_abort(text: str) -> bool:
    return any(re.search(_MESSAGES[words], text) for words in set(_ANY_WORDS.findall(text)))


def _just_before(index: int, failure: Failure) -> bool:
    return failure.start < index <= failure.end + _FOLLOWS_WITHIN_LINES


def _abort_at(index: int, lines: Sequence[Line]) -> Failure:
    end = index
    if lines[index].text.endswith(":") and index + 1 < len(lines):  # Rust gives the reason on the next line
        end += 1
    message = "\n".join(line.text for line in lines[index : end + 1])
    return Failure(chain=(Raised(kind="", message=message.strip()),), start=index, end=end, is_abort=True)


def _with_frames(abort: Failure, dying: Sequence[ThreadDump]) -> Failure:
    """faulthandler may print many other threads before the one that died."""
    for dump in dying:
        if dump.places[0] > abort.start and not abort.frames:
            return replace(abort, chain=(replace(abort.chain[0], frames=dump.frames), *abort.chain[1:]))
    return abort
