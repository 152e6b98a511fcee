"""Run by the interpreter under test (Python 3.8+): prints what it has installed, importing none of it."""

# ruff: noqa: E402

import os
import sys

# Run with -c, the path starts with the current folder, whose files are not the environment's. PYTHONPATH may name
# that folder too: then its packages count, but its modules must still not be taken for the standard library's.
SEARCHED = [entry for entry in sys.path if entry]
if __name__ == "__main__":
    HERE = os.path.realpath(os.curdir)
    LIBRARY = os.path.dirname(os.__file__)  # noqa: PTH120
    sys.path = [entry for entry in SEARCHED if os.path.realpath(entry) != HERE or entry.startswith(LIBRARY)]

import json
import mmap
import platform
import re
import struct
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, Dict, Iterator, List, Optional

TAGGED = ("torch", "torchvision", "torchaudio")
ELF_TAGS = {1: "needed", 15: "rpath", 29: "runpath"}


def read(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(encoding="utf-8", errors="replace")
    return ""


def packages() -> Iterator[Dict[str, Any]]:
    for distribution in metadata.distributions(path=SEARCHED):
        with suppress(OSError, ValueError):  # metadata that cannot be read says nothing of the other packages
            yield from package(distribution)


def package(distribution: metadata.Distribution) -> Iterator[Dict[str, Any]]:
    # Parsing whole METADATA files, long descriptions included, takes most of a second.
    modern = distribution.read_text("METADATA")
    head = (modern or distribution.read_text("PKG-INFO") or "").partition("\n\n")[0]
    fields = dict(reversed(re.findall(r"^(Name|Version): *(\S+)", head, re.MULTILINE)))
    name, site = fields.get("Name"), Path(str(distribution.locate_file("")))
    if name:
        yield {
            "name": name,
            "version": fields.get("Version", ""),
            "site": str(site),
            "requires": re.findall(r"^Requires-Dist: (.*)", head, re.MULTILINE) if modern else [],
            "direct_url": distribution.read_text("direct_url.json") or "",
            "developed": not modern and site.name not in ("site-packages", "dist-packages") and site.suffix != ".egg",
            "stamp": read(site / name / "version.py") if name in TAGGED else "",
            "damaged": damaged(distribution, site) if name.startswith("nvidia") else {},
        }


def damaged(distribution: metadata.Distribution, site: Path) -> Dict[str, bool]:
    """The libraries that are not of their recorded size, and whether each is missing."""
    recorded = re.findall(r"^(\S+\.so\.\d+),\S*,(\d+)\s*$", distribution.read_text("RECORD") or "", re.MULTILINE)
    sizes = {file: (site / file).stat().st_size if (site / file).exists() else None for file, _ in recorded}
    return {file: sizes[file] is None for file, size in recorded if sizes[file] != int(size)}


def markers() -> Dict[str, str]:
    version = platform.python_version()
    return {
        "implementation_name": sys.implementation.name,
        "implementation_version": "{}.{}.{}".format(*sys.implementation.version),
        "os_name": os.name,
        "platform_machine": platform.machine(),
        "platform_python_implementation": platform.python_implementation(),
        "platform_system": platform.system(),
        "python_full_version": version,
        "python_version": ".".join(version.split(".")[:2]),
        "sys_platform": sys.platform,
    }


def linking(site: Path) -> Optional[Dict[str, Any]]:
    """None unless LD_LIBRARY_PATH has another file of the same name as a library of torch's or NVIDIA's."""
    patterns = ("torch/_C.*.so", "torch/lib/*.so*", "nvidia/*/lib/*.so*")
    files = [file for pattern in patterns for file in sorted(site.glob(pattern))]
    folders = [Path(entry) for entry in re.split("[:;]", os.environ.get("LD_LIBRARY_PATH", "")) if entry]
    rivals = {}
    for file in files:
        first = next((folder / file.name for folder in folders if os.access(folder / file.name, os.R_OK)), file)
        if first.resolve() != file.resolve():
            rivals[file.name] = {"folder": str(first.parent), "file": first.resolve().name}
    if not rivals:
        return None
    links = {str(file): dynamic_section(file) for file in files}
    return {"libraries": links, "rivals": rivals, "preloads": preloads(read(site / "torch/__init__.py"))}


def dynamic_section(library: Path) -> Dict[str, List[str]]:
    """What a 64-bit ELF file needs, and where it says to look. Empty for any other file."""
    found: Dict[str, List[str]] = {}
    with suppress(OSError, ValueError, struct.error, StopIteration), library.open("rb") as stream:
        image = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        start, size, count = struct.unpack_from("<32xQ14xHH", image)
        segments = [struct.unpack_from("<I4xQQ8xQ", image, start + size * index) for index in range(count)]
        table = next(image[offset : offset + length] for kind, offset, _, length in segments if kind == 2)
        entries = list(struct.iter_unpack("<qQ", table))
        address = next(value for tag, value in entries if tag == 5)
        loaded = (segment[1:] for segment in segments if segment[0] == 1)
        strings = next(offset + address - base for offset, base, length in loaded if base <= address < base + length)
        for tag, value in entries:
            if tag in ELF_TAGS:
                text = image[strings + value : image.find(b"\0", strings + value)].decode()
                found.setdefault(ELF_TAGS[tag], []).extend(text.split(":"))
    return found


def preloads(source: str) -> List[str]:
    """The libraries that torch's __init__.py loads by path once it has seen CUDA's runtime: some, or all it names."""
    branch = source.partition("/proc/self/maps")[2].partition("except")[0]
    pattern = r"""["'](lib[\w-]+\.so)\.\*"""
    return list(dict.fromkeys(re.findall(pattern, branch) or re.findall(pattern, source))) if branch else []


def main() -> None:
    found = list(packages())
    site = next((Path(each["site"]) for each in found if each["name"] == "torch"), None)
    answer = {"python": platform.python_version(), "prefix": sys.prefix, "markers": markers(), "packages": found}
    print("\n" + json.dumps({**answer, "linking": site and linking(site)}))


if __name__ == "__main__":
    main()
