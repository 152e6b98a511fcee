"""What a solver is asked, and how its answer is read."""

import re
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from ftenv.core.indexes import Indexes
from ftenv.core.pin import Pin
from ftenv.core.solving import Problem
from ftenv.core.versions import release_of
from ftenv.system.solvers.stand_ins import stand_in

# Building these needs a toolchain and most of an hour, so an older wheel is the better answer.
_WHEELS_ONLY = ("numpy", "scipy", "pandas", "pyarrow", "tokenizers", "safetensors", "hf-xet", "bitsandbytes")
_FLASH_ATTN_REQUIRES = ("torch", "einops")  # from setup.py of each 2.x release, less the build tools


def own_python() -> list[str]:
    """The command for ftenv's interpreter, kept from importing the current folder's modules, also by PYTHONPATH."""
    return [sys.executable, "-E", "-P"]


@contextmanager
def staged(problem: Problem, indexes: Indexes, unreadable: Collection[Pin] = ()) -> Iterator[tuple[list[str], Path]]:
    """The arguments that both solvers take, and the file that will hold the answer.

    `unreadable` are flash-attn's sdists that tell their requirements only where torch is installed.
    """
    wheels_only = () if indexes.no_binary else _WHEELS_ONLY
    with TemporaryDirectory(prefix="ftenv-") as scratch:
        source, limits, answer = (Path(scratch, name) for name in ("request.in", "limits.txt", "answer.txt"))
        for pin in unreadable:
            stand_in(Path(scratch), pin.name, pin.version or Version("0"), _FLASH_ATTN_REQUIRES)
        links = (*problem.find_links, *[Path(scratch).as_uri()] * bool(unreadable))
        options = indexes | Indexes(find_links=links, only_binary=wheels_only)
        provided = [_provided(Path(scratch), pin.name, pin.version) for pin in problem.provided if pin.version]
        source.write_text("\n".join([*options.lines(), *problem.requirements, *provided]), encoding="utf-8")
        limits.write_text("\n".join(["# constraints", *problem.constraints]), encoding="utf-8")
        answer.write_text("\n".join(pin.hashed_requirement for pin in problem.preferred), encoding="utf-8")
        flags = ["--no-header", "--annotation-style=line"]
        yield [str(source), "-c", str(limits), "-o", str(answer), *flags, *["--pre"] * indexes.pre], answer


def _provided(folder: Path, name: str, version: Version) -> str:
    # A vendor's 2.6.0a0 is 2.6.0 to every package that asks for torch>=2.6.
    return f"{name} @ {stand_in(folder, name, release_of(version) if version.is_prerelease else version).as_uri()}"


def read_answer(path: Path, provided: Collection[Pin] = ()) -> tuple[Pin, ...]:
    text = re.sub(r"\\\n|\n(?= +# via)", " ", path.read_text(encoding="utf-8"))
    lines = [line for line in map(str.strip, text.splitlines()) if line and not re.match(r"#|-(?!e )", line)]
    kept = {pin.name for pin in provided}
    pins = [pin for pin in map(_pin, lines) if pin.editable or pin.name not in kept]
    return tuple(sorted([*pins, *provided], key=lambda pin: pin.name))


def _pin(line: str) -> Pin:
    head, _, annotation = line.partition("# via ")
    parents = (re.fullmatch(r"([\w.-]+)(\[.*\])?", parent.strip()) for parent in annotation.split(", "))
    via = tuple(sorted({canonicalize_name(parent[1]) for parent in parents if parent}))
    hashes = tuple(sorted(set(re.findall(r"--hash=(\S+)", head))))
    if pinned := re.match(r"([\w.-]+)(?:\[.*?\])?===?([^\s;]+)", head):
        return Pin(canonicalize_name(pinned[1]), Version(pinned[2]), via=via, hashes=hashes)
    editable, named, url = re.findall(r"^(-e )?(?:([\w.-]+)(?:\[.*?\])? @ )?(\S+?)(?:\[.*?\])?(?:\s|$)", head)[0]
    url = re.sub(r"file:/(?!/)", "file:///", url)  # pip shortens a local repository's
    leaf = unquote(Path(urlsplit(url).path).name)
    name, version = parse_wheel_filename(leaf)[:2] if leaf.endswith(".whl") else (None, None)
    # The solvers do not print the name of every local project. Until uv is asked for it, the folder's stands in.
    label = named or name or "-".join(re.findall(r"[A-Za-z0-9]+", leaf)) or "local"
    return Pin(canonicalize_name(label), version, url, bool(editable), via, hashes)
