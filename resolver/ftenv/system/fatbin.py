"""Reads the GPU architectures inside a shared library from its fat binaries' headers.

It also runs inside images, so it keeps to Python 3.8 and the standard library.
"""

from __future__ import annotations

import re
import struct
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

FALLS_BACK = "same major"  # in the cextension.py of a bitsandbytes that loads another CUDA minor's library

_CONTAINER = re.compile(rb"\x50\xed\x55\xba\x01\x00\x10\x00")  # magic, version 1, a 16-byte header
_ENTRY = struct.Struct("<HxxIQ12xI")  # kind, header size, payload size, architecture
_PTX = 1
_CUBIN = 2

# A "nocublaslt" twin serves the older GPUs, so the two count as one library.
_BITSANDBYTES = re.compile(r"libbitsandbytes_cuda(?P<major>\d+)(?P<minor>\d)(_nocublaslt)?\.so$")


def architectures(library: bytes) -> tuple[set[int], set[int]]:
    """Return the machine-code targets and the PTX targets, as numbers such as 86."""
    machine_code: set[int] = set()
    ptx: set[int] = set()
    for own_machine_code, own_ptx in _containers(library):
        machine_code |= own_machine_code
        ptx |= own_ptx
    return machine_code, ptx


def common_architectures(libraries: Iterable[bytes]) -> tuple[frozenset[int], frozenset[int]]:
    """Return the machine-code targets and the PTX targets that the bulk of the source files were compiled for.

    A library may also have files for one GPU alone, or for nvcc's default. Those do not make it run there.
    """
    weights: Counter[tuple[frozenset[int], frozenset[int]]] = Counter()
    for library in libraries:
        for machine_code, ptx in _containers(library):
            weights[machine_code, ptx] += len(machine_code)
    return max(weights, key=weights.__getitem__, default=(frozenset(), frozenset()))


def _containers(library: bytes) -> Iterator[tuple[frozenset[int], frozenset[int]]]:
    """Yield the machine-code targets and the PTX targets of each fat binary. A source file makes one."""
    for container in _CONTAINER.finditer(library):
        machine_code = set()
        ptx = set()
        (size,) = struct.unpack_from("<Q", library, container.end())
        position = container.end() + 8
        end = min(position + size, len(library))
        while position + _ENTRY.size <= end:
            kind, header_size, payload_size, architecture = _ENTRY.unpack_from(library, position)
            if header_size < _ENTRY.size:
                break
            if kind == _CUBIN:
                machine_code.add(architecture)
            elif kind == _PTX:
                ptx.add(architecture)
            position += header_size + payload_size
        yield frozenset(machine_code), frozenset(ptx)


def bitsandbytes_libraries(names: Iterable[str], read: Callable[[str], bytes]) -> list[dict[str, str]]:
    """Return `cuda`, `sm` and `ptx` for each CUDA version among these files, oldest first."""
    machine_code: dict[tuple[int, int], set[int]] = {}
    ptx: dict[tuple[int, int], set[int]] = {}
    for name in names:
        found = _BITSANDBYTES.search(name)
        if not found:
            continue
        cuda = (int(found["major"]), int(found["minor"]))
        file_machine_code, file_ptx = architectures(read(name))
        machine_code.setdefault(cuda, set()).update(file_machine_code)
        ptx.setdefault(cuda, set()).update(file_ptx)

    libraries = []
    for cuda in sorted(machine_code):
        major, minor = cuda
        lowest_ptx = sorted(ptx[cuda])[:1]  # it serves every GPU that a higher one does
        libraries.append({"cuda": f"{major}.{minor}", "sm": spell(machine_code[cuda]), "ptx": spell(lowest_ptx)})
    return libraries


def spell(targets: Iterable[int]) -> str:
    """Return the targets as the database writes them: "75 80 86"."""
    return " ".join(str(target) for target in sorted(targets))
