"""From a traceback's frames to the releases that can have printed them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from packaging.version import Version

from ftenv.core.frame import Frame
from ftenv.core.secrets.shapes import REMOVED
from ftenv.database.database import Database
from ftenv.database.frames.schema import Lines, paths, read, tables
from ftenv.database.frames.table import holds

_INSTALLED = re.compile(r".*(?:site|dist)-packages/")
_NAMELESS = re.compile(r"<?(lambda|genexpr|listcomp|setcomp|dictcomp)>?")


def infer_releases(frames: Iterable[Frame], database: Database) -> dict[str, tuple[Version, ...]]:
    """For each package, the releases that fit all its frames, ascending.

    A package is left out if its frames say nothing, fit no release, or come from a checkout of its repository.
    """
    indexes = paths(Lines, database)
    places: dict[str, set[Frame]] = defaultdict(set)
    checkouts = set()
    for frame in set(frames):
        if found := _located(frame, indexes):
            package, file, is_checkout = found
            if file in read(indexes[package], Lines).files:
                code = "" if REMOVED in frame.code else frame.code.strip()
                places[package].add(Frame(file, frame.line, _bare(frame.function), code))
                if is_checkout:
                    checkouts.add(package)
    fitting = {package: _fitting(places[package], indexes[package]) for package in sorted(places.keys() - checkouts)}
    return {package: releases for package, releases in fitting.items() if releases}


def _located(frame: Frame, packages: Collection[str]) -> tuple[str, str, bool] | None:
    """The package, the path inside it, and whether that is in a clone."""
    path = re.sub(r"[\\/]+", "/", frame.path)
    installed = _INSTALLED.match(path)
    if not (installed or frame.code.strip()):  # the user's own project may well have a datasets/__init__.py
        return None
    parts = path[installed.end() if installed else 0 :].split("/")
    for position in [0] if installed else reversed(range(len(parts) - 1)):
        package = parts[position].replace("_", "-")
        if package in packages:
            parent = parts[position - 1].lower() if position else ""
            return package, "/".join(parts[position + 1 :]), parent == "src" or package in parent
    return None


def _bare(function: str) -> str:
    """The name that the index has for it; empty for code that has no `def` of its own."""
    name = function.partition("(")[0].rpartition(".")[2].strip()
    name = re.sub(r"^(?:torch_dynamo_)?resume_in_(\w+?)(?:_at_\d+)?$", r"\1", name)
    return "" if _NAMELESS.fullmatch(name) else name


def _fitting(frames: Collection[Frame], index: Path) -> tuple[Version, ...]:
    releases = read(index, Lines).releases
    positions = list(range(len(releases)))
    for frame in frames:
        each = tables(index, frame.path)
        positions = [at for at in positions if holds(each[at], frame.line, frame.function, frame.code)]
    return tuple(releases[at] for at in positions)
