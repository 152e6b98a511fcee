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
    """From each line's function and code. An empty function is unknown, and no frame can be at a line without code."""
    return b"".join([*(_digest(function) for function, _ in lines), *(_digest(code) for _, code in lines)])


def holds(digests: bytes, line: int, function: str, code: str) -> bool:
    """Whether a frame can be at that line of a table. A `function` or `code` without letters is not compared."""
    half, start = len(digests) // 2, (line - 1) * _WIDTH
    if not 0 <= start < half:
        return False
    its_function, its_code = (digests[at : at + _WIDTH] for at in (start, half + start))
    code_fits = its_code == _digest(code) if _letters(code) else its_code != _NOTHING
    return code_fits and (not _letters(function) or its_function in (_digest(function), _NOTHING))


def pack(changes: Mapping[int, bytes]) -> str:
    """A file's tables, by the position of the release that brought each. Compression leaves only what changed."""
    return base64.encodebytes(lzma.compress(msgpack.encode(changes), filters=_FILTERS)).decode()


def unpack(text: str) -> dict[int, bytes]:
    """Raises ValueError for anything that `pack` did not write."""
    try:
        return msgpack.decode(lzma.decompress(base64.b64decode(text)), type=dict[int, bytes])
    except lzma.LZMAError as error:
        raise ValueError(str(error)) from None


def _letters(text: str) -> str:
    """Pasting changes spaces and quotes, and Markdown eats `*` and `_`."""
    return re.sub(r"[^A-Za-z0-9]+", "", text.partition("#")[0])[:_LETTERS]


def _digest(text: str) -> bytes:
    """Never `_NOTHING` but for empty text."""
    return (zlib.crc32(_letters(text).encode()) % (256**_WIDTH - 1) + 1).to_bytes(_WIDTH) if text else _NOTHING
