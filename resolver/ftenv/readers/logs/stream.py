"""Reading a log of any size in bounded memory: its start, its end, and each kind of error and some losses between."""

import io
import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import BinaryIO

from ftenv.core.errors import InputError

_CHUNK = 2**18
_TAIL_CHUNKS = 3
_BEFORE = 2**15
"""How far above an anchor its traceback may start, in bytes."""
_AFTER = 2**11
"""How much is kept below an anchor that ends a traceback."""
_LINE = 2**10
"""How far a line is followed in either direction."""
_BUDGET = 2**17
"""The bytes kept for each anchor, so that a flood of one kind cannot crowd out another."""

# Each is searched for separately, because `re` is fast only on a literal start. What follows it tells kinds apart.
_WORDS = (
    b"Error",
    b"Exception",
    b"ERROR",
    b"rror:",
    rb"what\(",
    b"WARN",
    b"Warning",
    b"xitcode",
    b"Killed",
    b"Signal",
    b"Segmentation",
    b"Bus error",
    b"Fatal Python",
    b"Assertion",
    b"Check failed",
    b"panicked at",
    b"ccumulation",
)
_ANCHORS = (
    *(re.compile(word + rb".{0,40}") for word in _WORDS),
    re.compile(rb"Error: .{0,8}"),  # which outlasts a flood of errors that differ in a name
)
_LOSS_WORDS = (b"loss':", b'loss":', b"loss:", b"loss=", b"grad_norm:")
_MOST_LOSS_LINES = 64
_LONGEST_LOSS_LINE = 2**13
_SAME_DIGITS = bytes.maketrans(b"123456789", b"000000000")
_TEXT = bytes([*b"\a\b\t\n\f\x1b", *range(32, 256)])
_NOT_ASCII = bytes(range(128, 256))
_TWO_WORDS = re.compile(rb"\S*\s+\S+\s")
_HOLE = re.compile(rb"\0{64,}")


def condense(stream: BinaryIO, name: str, progress: Callable[[int], None] = lambda _size: None) -> str:
    """Return the log's text, which is whole up to 1 MB, and close `stream`.

    `progress` is told the size of each piece that is read.
    """
    chunks = _chunks(stream, progress)
    head = next(chunks, b"")
    _refuse_binary(head, name)

    sieve = _Sieve()
    sample = _LossSample()
    kept = [head]
    previous = head
    tail: deque[bytes] = deque()
    for chunk in chunks:
        tail.append(chunk)
        if len(tail) > _TAIL_CHUNKS:
            middle = tail.popleft()
            kept += sieve.excerpts(before=previous[-_BEFORE:], chunk=middle, after=tail[0][:_AFTER])
            sample.take(middle, place=len(kept))
            previous = middle
    for place, lines in reversed(sample.lines):
        kept.insert(place, lines)
    kept += tail
    return b"".join(kept).decode(errors="replace")


def _chunks(stream: BinaryIO, progress: Callable[[int], None]) -> Iterator[bytes]:
    """Yield pieces of UTF-8 that end at a line's end where one is near.

    A progress bar's carriage returns become line ends.
    """
    buffered = io.BufferedReader(stream)  # type: ignore[type-var]
    encoding = json.detect_encoding(buffered.peek(4)[:4])
    with io.TextIOWrapper(buffered, encoding, errors="replace") as reader:
        while text := reader.read(_CHUNK):
            chunk = (text + reader.readline(_BEFORE)).encode()
            progress(len(chunk))
            yield chunk


def _refuse_binary(head: bytes, name: str) -> None:
    if not head:
        return
    # A run of NULs is no sign: several writers to one file on a network file system leave such holes.
    sample = _HOLE.sub(b"", head)
    control_bytes = len(sample.translate(None, delete=_TEXT))
    ascii_bytes = len(sample.translate(None, delete=_NOT_ASCII))
    if control_bytes * 20 >= len(sample) or ascii_bytes * 20 < len(sample):
        raise InputError(f"{name} is not a text file. Unpack a compressed log: zcat FILE | ftenv explain -")


class _Sieve:
    """Picks from the middle of a log the first of each kind of error."""

    def __init__(self) -> None:
        self._budgets = dict.fromkeys(_ANCHORS, _BUDGET)
        self._seen: set[bytes] = set()

    def excerpts(self, before: bytes, chunk: bytes, after: bytes) -> list[bytes]:
        """Return the text around each anchor in `chunk` that differs from the earlier ones in more than its numbers."""
        text = before + chunk + after
        shape = chunk.translate(_SAME_DIGITS)
        searched = _without_repeated_lines(shape)
        spans = []
        for anchor in _ANCHORS:
            for kind in self._new_kinds(anchor, searched):
                start, end = _around(text, len(before) + shape.index(kind))
                self._budgets[anchor] -= max(end - start, 256)
                spans.append((start, end))
        return [b"\n" + text[start:end] + b"\n\n" for start, end in _merged(spans)]

    def _new_kinds(self, anchor: re.Pattern[bytes], text: bytes) -> Iterator[bytes]:
        """Yield the matches of `anchor` that were not seen before, for as long as it has some budget left."""
        if self._budgets[anchor] <= 0:
            return
        for kind in dict.fromkeys(anchor.findall(text)):
            if kind not in self._seen and self._budgets[anchor] > 0:
                self._seen.add(kind)
                yield kind


class _LossSample:
    """Keeps evenly spaced loss lines from the middle of a log, however long that is."""

    def __init__(self) -> None:
        self.lines: list[tuple[int, bytes]] = []
        """Each with its place among the other excerpts."""
        self._stride = 1
        self._to_skip = 0

    def take(self, chunk: bytes, place: int) -> None:
        """Keep the last loss line of `chunk` and its last eval_loss, unless it is another chunk's turn."""
        if self._to_skip:
            self._to_skip -= 1
            return
        of_training = max(_last_of_training(chunk, word) for word in _LOSS_WORDS) if b"loss" in chunk else -1
        positions = sorted({of_training, chunk.rfind(b"eval_loss")} - {-1})
        if not positions:
            return
        lines = [_loss_line(chunk, position) for position in positions]
        self.lines.append((place, b"\n" + b"\n".join(lines) + b"\n\n"))
        if len(self.lines) > _MOST_LOSS_LINES:
            self.lines = self.lines[::2]
            self._stride *= 2
        self._to_skip = self._stride - 1


def _last_of_training(chunk: bytes, word: bytes) -> int:
    position = chunk.rfind(word)
    if chunk.endswith(b"eval_", 0, position):
        return chunk.rfind(word, 0, position)
    return position


def _loss_line(chunk: bytes, position: int) -> bytes:
    """Return the line at `position`, or nothing if it is too long to keep whole."""
    start = chunk.rfind(b"\n", 0, position) + 1
    line = chunk[start : start + _LONGEST_LOSS_LINE + 1].partition(b"\n")[0]
    return line if len(line) <= _LONGEST_LOSS_LINE else b""


def _without_repeated_lines(text: bytes) -> bytes:
    """Searching only the distinct lines is several times faster, unless the lines are very short."""
    has_short_lines = text.count(b"\n") >= len(text) // 24
    if has_short_lines:
        return text
    return b"\n".join(dict.fromkeys(text.split(b"\n")))


def _around(text: bytes, position: int) -> tuple[int, int]:
    """Return the start and end of the line at `position`, or of the whole traceback that it ends."""
    just_above = text[max(position - _LINE, 0) : position]
    if b'File "' not in just_above:
        return _whole_lines(text, position, position)
    earliest = max(position - _BEFORE, 0)
    heading = text.rfind(b"Traceback (", earliest, position)
    first = earliest if heading == -1 else heading
    return _whole_lines(text, first, position + _AFTER - _LINE)


def _whole_lines(text: bytes, first: int, last: int) -> tuple[int, int]:
    """Widen the span from `first` to `last` to the ends of its lines."""
    earliest = max(first - _LINE, 0)
    start = text.rfind(b"\n", earliest, first)
    end = text.find(b"\n", last, last + _LINE)
    # A longer line is cut between words, since a part of a secret would not be known for one.
    if start == -1:
        cut_words = _TWO_WORDS.match(text, earliest, first)  # a flag and its value
        start = cut_words.end() if cut_words else first
    if end == -1:
        end = max(text.rfind(b" ", last, last + _LINE), last)
    return start, end


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Return `spans` in order, with those that overlap joined."""
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            earlier_start, earlier_end = merged.pop()
            merged.append((earlier_start, max(end, earlier_end)))
        else:
            merged.append((start, end))
    return merged
