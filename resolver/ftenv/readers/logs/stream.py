"""Reading a log of any size in bounded memory: its start, its end, and the first of each kind of error between."""

import io
import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import BinaryIO

from ftenv.core.errors import InputError

_CHUNK = 2**18
_TAIL_CHUNKS = 3
_BEFORE, _LINE, _AFTER = 2**15, 2**10, 2**11
_BUDGET = 2**17
"""The bytes kept for each anchor, so that a flood of one kind cannot crowd out another."""

# Each is searched for separately, because `re` is fast only on a literal start. What follows it tells kinds apart.
_WORDS = b"Error|Exception|ERROR|rror:|what\\(|WARN|Warning|xitcode|Killed|Signal|Segmentation|Bus error".split(b"|")
_ANCHORS = (
    *(re.compile(word + rb".{0,40}") for word in _WORDS),
    re.compile(rb"Error: .{0,8}"),  # which outlasts a flood of errors that differ in a name
)
_SAME_DIGITS = bytes.maketrans(b"123456789", b"000000000")
_TEXT = bytes([*b"\a\b\t\n\f\x1b", *range(32, 256)])
_NOT_ASCII = bytes(range(128, 256))
_TWO_WORDS = re.compile(rb"\S*\s+\S+\s")
_HOLE = re.compile(rb"\0{64,}")


def condense(stream: BinaryIO, name: str, progress: Callable[[int], None] = lambda _size: None) -> str:
    """The log's text, whole up to 1 MB. `progress` is told the size of each piece that is read. Closes `stream`."""
    chunks = _chunks(stream, progress)
    head = next(chunks, b"")
    _refuse_binary(head, name)
    sieve, before = _Sieve(), head
    tail: deque[bytes] = deque()
    kept = [head]
    for chunk in chunks:
        tail.append(chunk)
        if len(tail) > _TAIL_CHUNKS:
            middle = tail.popleft()
            kept += sieve.excerpts(before[-_BEFORE:], middle, tail[0][:_AFTER])
            before = middle
    return b"".join([*kept, *tail]).decode(errors="replace")


def _chunks(stream: BinaryIO, progress: Callable[[int], None]) -> Iterator[bytes]:
    """UTF-8 that ends at a line's end where one is near. A progress bar's carriage returns become line ends."""
    buffered = io.BufferedReader(stream)  # type: ignore[type-var]
    with io.TextIOWrapper(buffered, json.detect_encoding(buffered.peek(4)[:4]), errors="replace") as text:
        while chunk := (text.read(_CHUNK) + text.readline(_BEFORE)).encode():
            progress(len(chunk))
            yield chunk


def _refuse_binary(head: bytes, name: str) -> None:
    """A run of NULs is no sign: several writers to one file on a network file system leave such holes."""
    sample = _HOLE.sub(b"", head)
    controls, in_ascii = len(sample.translate(None, _TEXT)), len(sample.translate(None, _NOT_ASCII))
    if head and (controls * 20 >= len(sample) or in_ascii * 20 < len(sample)):
        raise InputError(f"{name} is not a text file. Unpack a compressed log: zcat FILE | ftenv explain -")


class _Sieve:
    def __init__(self) -> None:
        self._left = dict.fromkeys(_ANCHORS, _BUDGET)
        self._seen: set[bytes] = set()

    def excerpts(self, before: bytes, chunk: bytes, after: bytes) -> Iterator[bytes]:
        """The text around each anchor in `chunk` that differs from the earlier ones in more than its numbers."""
        shape = chunk.translate(_SAME_DIGITS)
        # Searching only the distinct lines is several times faster, unless the lines are very short.
        is_worth_it = shape.count(b"\n") < len(shape) // 24
        distinct = b"\n".join(dict.fromkeys(shape.split(b"\n"))) if is_worth_it else shape
        text, spans = before + chunk + after, []
        for anchor in _ANCHORS:
            for kind in dict.fromkeys(anchor.findall(distinct) if self._left[anchor] > 0 else ()):
                if kind not in self._seen and self._left[anchor] > 0:
                    self._seen.add(kind)
                    start, end = _around(text, len(before) + shape.index(kind))
                    self._left[anchor] -= max(end - start, 256)
                    spans.append((start, end))
        yield from (b"\n%b\n\n" % text[start:end] for start, end in _merged(spans))


def _around(text: bytes, position: int) -> tuple[int, int]:
    """The line at `position`, or the whole traceback that it ends."""
    first, last = position, position
    if b'File "' in text[max(position - _LINE, 0) : position]:
        earliest = max(position - _BEFORE, 0)
        first, last = max(text.rfind(b"Traceback (", earliest, position), earliest), position + _AFTER - _LINE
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
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
