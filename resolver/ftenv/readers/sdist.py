"""What an sdist says of itself, read without running any of it."""

import ast
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from email.parser import HeaderParser
from pathlib import Path
from typing import IO

from packaging.requirements import InvalidRequirement, Requirement

from ftenv.core.errors import InputError
from ftenv.core.files import parse_toml
from ftenv.core.record import Record
from ftenv.readers.python_source import parse_quietly

_WANTED = re.compile(r"[^/]+/(PKG-INFO|setup\.py|pyproject\.toml|(?:src/)?[^/]+\.egg-info/(?:PKG-INFO|requires\.txt))")
_LARGEST_FILE = 2**20
_DAMAGED = (OSError, EOFError, RuntimeError, tarfile.TarError, zipfile.BadZipFile, zlib.error)


class Sdist(Record, frozen=True):
    requires: tuple[str, ...] | None = None
    """Its requirements where it was packed, or None if it does not say."""
    build_requires: tuple[str, ...] = ()
    setup_imports: tuple[str, ...] = ()
    """The top-level modules that its setup.py imports whatever happens."""
    has_cuda: bool = False


def read_sdist(path: Path) -> Sdist | None:
    """Return what the archive says, or None if it is damaged."""
    texts = {}
    has_cuda = False
    try:
        for name, stream in _members(path):
            has_cuda = has_cuda or name.endswith(".cu")
            if wanted := _WANTED.fullmatch(name):
                key = re.sub(r".*\.egg-info", "egg-info", wanted[1])
                texts[key] = stream.read(_LARGEST_FILE).decode("utf-8-sig", "replace")
    except _DAMAGED:
        return None
    setup = texts.get("setup.py", "")
    return Sdist(
        requires=_requires(texts),
        build_requires=_build_requires(texts.get("pyproject.toml", "")),
        setup_imports=_imports(setup),
        has_cuda=has_cuda or "CUDAExtension(" in setup,
    )


def _members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as zipped:
            for name in zipped.namelist():
                with zipped.open(name) as stream:
                    yield name, stream
        return
    with tarfile.open(path) as archive:
        for member in archive:
            if member.isfile() and (file := archive.extractfile(member)):
                yield member.name, file


def _requires(texts: dict[str, str]) -> tuple[str, ...] | None:
    headers = HeaderParser().parsestr(texts.get("PKG-INFO", ""))
    if lines := headers.get_all("Requires-Dist"):
        return _valid(lines)
    if "egg-info/requires.txt" in texts:
        return _valid(_egg_requirements(texts["egg-info/requires.txt"]))
    # setuptools writes no requires.txt for a package that needs nothing.
    return () if "egg-info/PKG-INFO" in texts else None


def _egg_requirements(text: str) -> Iterator[str]:
    """Yield the lines of a requires.txt, each with the markers of its section, `[extra:marker]`."""
    markers: list[str] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if not line.startswith("["):
            yield f"{line} ; {' and '.join(markers)}" if markers else line
            continue
        extra, _, marker = line.strip("[]").partition(":")
        markers = []
        if marker:
            markers.append(f"({marker})")
        if extra:
            markers.append(f'extra == "{extra}"')


def _build_requires(text: str) -> tuple[str, ...]:
    try:
        system = parse_toml(text, "pyproject.toml").get("build-system")
    except InputError:
        return ()
    stated = system.get("requires") if isinstance(system, dict) else None
    return _valid(map(str, stated)) if isinstance(stated, list) else ()


def _valid(lines: Iterable[str]) -> tuple[str, ...]:
    valid = []
    for line in lines:
        try:
            valid.append(str(Requirement(" ".join(str(line).split()))))
        except InvalidRequirement:
            continue
    return tuple(valid)


def _imports(source: str) -> tuple[str, ...]:
    try:
        statements = parse_quietly(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ()
    modules = []
    for statement in statements:
        if isinstance(statement, ast.Import):
            modules += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
            modules.append(statement.module)
    return tuple(sorted({module.partition(".")[0] for module in modules}))
