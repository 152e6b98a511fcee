"""A source file as a table of digests: for each line, one of its function's name and one of its code."""

import base64
import lzma
import re
import zlib
from collections.abc import Mapping, Sequence

from msgspec import msgpack

_WIDTH = 2  # bytes in a digest
_NOTHING = bytes(_WIDTH)
_LETTERS = 24  # few enough to outlast a traceback that is cropped to the terminal's width
_FILTERS = [{"id": lzma.FILTER_LZMA2, "dict_size": 2**20, "lc": 0, "lp": 1, "pb": 1}]


def table(lines: Sequence[tuple[str, str]]) -> bytes:
    """Return the table for each line's function and code: the digests of all functions, then those of all code.

    An empty function is unknown, and no frame can be at a line without code.
    """
    function_digests = [_digest(function) for function, _ in lines]
    code_digests = [_digest(code) for _, code in lines]
    return b"".join(function_digests + code_digests)


def holds(digests: bytes, line: int, function: str, code: str) -> bool:
    """Return whether a frame can be at that line of a table. A `function` or `code` without letters is not compared."""
    half = len(digests) // 2
    start = (line - 1) * _WIDTH
    if not 0 <= start < half:
        return False
    function_digest = digests[start : start + _WIDTH]
    code_digest = digests[half + start : half + start + _WIDTH]

    if code_digest == _NOTHING:
        return False
    if _letters(code) and code_digest != _digest(code):
        return False
    if not _letters(function) or function_digest == _NOTHING:
        return True
    return function_digest == _digest(function)


def pack(changes: Mapping[int, bytes]) -> str:
    """Return a file's tables as text. Each is keyed by the position of the release that brought it.

    Compression leaves only what changed from one to the next.
    """
    compressed = lzma.compress(msgpack.encode(changes), filters=_FILTERS)
    return base64.encodebytes(compressed).decode()


def unpack(text: str) -> dict[int, bytes]:
    """Return the tables in `text`. Raise ValueError for anything that `pack` did not write."""
    try:
        encoded = lzma.decompress(base64.b64decode(text))
    except lzma.LZMAError as error:
        raise ValueError(str(error)) from None
    return msgpack.decode(encoded, type=dict[int, bytes])


def _letters(text: str) -> str:
    """Return the first letters and digits. Pasting changes spaces and quotes, and Markdown eats `*` and `_`."""
    without_comment = text.partition("#")[0]
    return re.sub(r"[^A-Za-z0-9]+", "", without_comment)[:_LETTERS]


def _digest(text: str) -> bytes:
    """Return the digest of `text`, which is `_NOTHING` only if the text is empty."""
    if not text:
        return _NOTHING
    checksum = zlib.crc32(_letters(text).encode())
    never_zero: int = checksum % (256**_WIDTH - 1) + 1
    return never_zero.to_bytes(_WIDTH)
