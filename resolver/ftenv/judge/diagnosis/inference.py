"""From a traceback's frames to the releases that can have printed them."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from ftenv.core.frame import Frame
from ftenv.core.secrets.shapes import REMOVED
from ftenv.database.database import Database
from ftenv.database.frames.schema import Lines, paths, read, tables, top_module
from ftenv.database.frames.table import holds

_INSTALLED = re.compile(r".*(?:site|dist)-packages/")
_RESUMED_BY_DYNAMO = re.compile(r"^(?:torch_dynamo_)?resume_in_(\w+?)(?:_at_\d+)?$")
_NAMELESS = re.compile(r"<?(lambda|genexpr|listcomp|setcomp|dictcomp)>?")


class _Location(NamedTuple):
    package: str
    file: str
    """The path inside the package."""
    is_checkout: bool


def infer_releases(frames: Iterable[Frame], database: Database) -> dict[str, tuple[Version, ...]]:
    """Return, for each package, the releases that fit all its frames, in ascending order.

    A package is left out if its frames say nothing, fit no release, or come from a checkout of its repository.
    """
    indexes = paths(Lines, database)
    packages = {top_module(package, database): package for package in indexes}
    located: dict[str, list[tuple[Frame, _Location]]] = defaultdict(list)
    for frame in set(frames):
        if location := _locate(frame, packages):
            located[location.package].append((frame, location))

    inferred = {}
    for package in sorted(located):
        if releases := _fitting_releases(located[package], indexes[package]):
            inferred[package] = releases
    return inferred


def _locate(frame: Frame, packages: Mapping[str, str]) -> _Location | None:
    """Return where in one of `packages` the frame is, or None if it is in none of them. The keys are their folders."""
    path = re.sub(r"[\\/]+", "/", frame.path)
    if installed := _INSTALLED.match(path):
        folder, _, file = path[installed.end() :].partition("/")
        return _Location(packages[folder], file, is_checkout=False) if folder in packages else None

    # The user's own project may well have a datasets/__init__.py, and only the code can tell the two apart.
    if not frame.code.strip():
        return None
    parts = path.split("/")
    for position in reversed(range(len(parts) - 1)):
        if package := packages.get(parts[position]):
            parent = parts[position - 1].lower() if position else ""
            file = "/".join(parts[position + 1 :])
            return _Location(package, file, is_checkout=parent == "src" or package in parent.replace("_", "-"))
    return None


def _fitting_releases(located: list[tuple[Frame, _Location]], index: Path) -> tuple[Version, ...]:
    """Return the releases of one package that fit all its frames. Files that the index lacks say nothing."""
    lines = read(index, Lines)
    indexed = [(frame, location) for frame, location in located if location.file in lines.files]
    if not indexed or any(location.is_checkout for _, location in indexed):
        return ()

    fitting = set(lines.releases)
    for frame, location in indexed:
        function = _indexed_name(frame.function)
        code = "" if REMOVED in frame.code else frame.code.strip()
        for release, table in zip(lines.releases, tables(lines, location.file, index), strict=True):
            if release in fitting and not holds(table, frame.line, function, code):
                fitting.remove(release)
    return tuple(sorted(fitting | _skipped_beside(fitting, lines)))


def _skipped_beside(fitting: Collection[Version], lines: Lines) -> set[Version]:
    """Return the releases that were not read and border on a fitting one. Any of them may have the same lines."""
    beside = set()
    for release in lines.skipped:
        position = bisect(lines.releases, release)
        if any(neighbour in fitting for neighbour in lines.releases[max(position - 1, 0) : position + 1]):
            beside.add(release)
    return beside


def _indexed_name(function: str) -> str:
    """Return the name that the index has for a frame's function. It is empty for code without a `def` of its own."""
    without_arguments = function.partition("(")[0]
    name = without_arguments.rpartition(".")[2].strip()
    name = _RESUMED_BY_DYNAMO.sub(r"\1", name)
    return "" if _NAMELESS.fullmatch(name) else name
