"""The GPU architectures inside a shared library, read from its fat binaries' headers.

It also runs inside images, so it keeps to Python 3.8 and the standard library.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterable

FALLS_BACK = "same major"  # in the cextension.py of a bitsandbytes that loads another CUDA minor's library

_CONTAINER = re.compile(rb"\x50\xed\x55\xba\x01\x00\x10\x00")  # magic, version 1, a 16-byte header
_ENTRY = struct.Struct("<HxxIQ12xI")  # kind, header size, payload size, architecture
_PTX, _CUBIN = 1, 2


def architectures(library: bytes) -> tuple[set[int], set[int]]:
    """The machine-code targets and the PTX targets, as numbers such as 86."""
    found: dict[int, set[int]] = {_CUBIN: set(), _PTX: set()}
    for container in _CONTAINER.finditer(library):
        (size,) = struct.unpack_from("<Q", library, container.end())
        position = container.end() + 8
        end = min(position + size, len(library))
        while position + _ENTRY.size <= end:
            kind, header, payload, architecture = _ENTRY.unpack_from(library, position)
            if header < _ENTRY.size:
                break
            found.get(kind, set()).add(architecture)
            position += header + payload
    return found[_CUBIN], found[_PTX]


def bitsandbytes_libraries(names: Iterable[str], read: Callable[[str], bytes]) -> list[dict[str, str]]:
    """For each CUDA version among these files, oldest first: `cuda`, `sm` and `ptx`."""
    targets: dict[tuple[int, int], tuple[set[int], set[int]]] = {}
    for name in names:
        # A "nocublaslt" twin serves the older GPUs, so the two count as one library.
        if found := re.search(r"libbitsandbytes_cuda(\d+)(\d)(_nocublaslt)?\.so$", name):
            sm, ptx = targets.setdefault((int(found[1]), int(found[2])), (set(), set()))
            machine_code, portable = architectures(read(name))
            sm |= machine_code
            ptx |= portable
    # The lowest PTX target serves every GPU that a higher one does.
    return [
        {"cuda": f"{major}.{minor}", "sm": spell(sm), "ptx": spell(sorted(ptx)[:1])}
        for (major, minor), (sm, ptx) in sorted(targets.items())
    ]


def spell(targets: Iterable[int]) -> str:
    return " ".join(map(str, sorted(targets)))
