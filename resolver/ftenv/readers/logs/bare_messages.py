"""An error's message as people paste it: without its traceback, and often without its type."""

import re
from collections.abc import Sequence

from ftenv.readers.logs.lines import Line
from ftenv.readers.logs.tracebacks import Failure, Raised

# An exception whose name does not end in Error is known by its module.
_QUALIFIED = re.compile(r"(?P<kind>(?:[a-z_]\w{0,40}\.){1,8}[A-Z][a-z]\w{1,60})(?<!Warning): (?P<message>\S.*)")
_WORDING = re.compile(
    r"\bmust (?:match|be|have)\b|\b[Ee]xpected .{1,200}\b(?:got|found)\b"
    r"|\b(?:[Cc]annot|[Cc]an't|[Cc]ould not|[Uu]nable to) \w|\bnot found\b|\bNo [\w ]{1,40} found\b"
    r"|\b(?:is|are) not (?:defined|supported|implemented|callable|subscriptable|iterable|a valid|divisible)\b"
    r"|\bnot implemented for\b|\bdoes not (?:support|match|require|exist|have)\b|\bis invalid for\b|\bmismatch\b"
    r"|\bout of (?:memory|range|bounds|resource)\b|\bmissing \d+ required\b|\btakes .{1,40} but \d+ w"
    r"|\bgot multiple values\b|\bvalues to unpack\b|\bunsupported operand\b|\b[A-Za-z]{3,8} error: \w"
)
# A person's own sentence, a comment, a line of code, or what a C++ library logs as it loads.
_NOT_A_MESSAGE = re.compile(r"\b(?:I|[Ww]e|[Mm]y)\b|^(?:#|raise |assert |print\()|\.cc:\d+\]")
_QUOTED = re.compile(r"`([^`]{20,600})`\W*$")
_INTRODUCTION = re.compile(r"(?i)\b(?:error|exception|fails?|failed|crash\w*)\b.{0,80}:$")
_ENVIRONMENT = re.compile(r"```|#+ |.{0,40}[Vv]ersion:|\S+==\d")
_MOST_LINES = 6


def find_bare_message(lines: Sequence[Line]) -> Failure | None:
    """Return the first line that reads as an error and stands where a person would put one.

    A running program prints such words too, so they count only at the top of the text, at the top of a code block, in
    backticks, or below a line that announces an error.
    """
    above = None
    for index, line in enumerate(lines):
        if not line.text:
            continue
        is_set_off = above is None or above.startswith("```") or _INTRODUCTION.search(above[-200:]) is not None
        above = line.text
        if line.is_warning:
            continue
        if qualified := _QUALIFIED.match(line.text):
            return _failure(qualified["kind"], qualified["message"], index, lines)
        quoted = _QUOTED.search(line.text) if "`" in line.text else None
        if quoted and _reads_as_error(quoted[1]):
            return _failure("", quoted[1], index, lines)
        if is_set_off and _reads_as_error(line.text) and _ends_soon(index, lines):
            return _failure("", line.text, index, lines)
    return None


def _reads_as_error(text: str) -> bool:
    return _WORDING.search(text) is not None and not _NOT_A_MESSAGE.search(text)


def _ends_soon(start: int, lines: Sequence[Line]) -> bool:
    """Return whether the passage is a few lines long. In a longer one the program has gone on."""
    below = lines[start + 1 : start + 1 + _MOST_LINES]
    return len(below) < _MOST_LINES or any(not line.text or _ENVIRONMENT.match(line.text) for line in below)


def _failure(kind: str, first_line: str, start: int, lines: Sequence[Line]) -> Failure:
    """The message goes on for as long as its lines end within a sentence."""
    message = [first_line]
    for line in lines[start + 1 : start + _MOST_LINES]:
        is_wrapped = message[-1].endswith((",", ":")) or line.text[:1].islower()
        if not line.text or not is_wrapped or _ENVIRONMENT.match(line.text):
            break
        message.append(line.text)
    raised = Raised(kind, "\n".join(message))
    return Failure(chain=(raised,), start=start, end=start + len(message) - 1)
