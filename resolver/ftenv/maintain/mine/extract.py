"""One release as `matrices/frames/` sees it: its files' tables, its modules' names and its callables' keywords."""

import fnmatch
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from packaging.version import Version
from pypi_simple import PyPISimple

from ftenv.database.contracts import Coverage
from ftenv.database.frames.schema import Indexed
from ftenv.database.frames.table import table
from ftenv.maintain.mine.archive import Archive, published
from ftenv.maintain.mine.cache import cached, code_digest
from ftenv.maintain.mine.classes import public_methods
from ftenv.maintain.mine.lines import read_lines
from ftenv.maintain.mine.names import Absent, Names
from ftenv.maintain.mine.release import ReleaseCode
from ftenv.maintain.mine.signatures import AcceptedKeywords, accepted_keywords
from ftenv.maintain.mine.syntax import statements

# One function from each module whose code decides what a file's table holds.
_READERS = (read_lines, statements, table)


@dataclass(frozen=True)
class Extract:
    """What is indexed of one release. Paths and dotted names leave out the top module."""

    version: Version
    tables: dict[str, bytes] = field(default_factory=dict)
    """Each file's table of lines."""
    modules: dict[str, bool] = field(default_factory=dict)
    """Whether each may have any name."""
    names: set[str] = field(default_factory=set)
    doubtful: set[str] = field(default_factory=set)
    """The further names that it may have."""
    signatures: dict[str, AcceptedKeywords] = field(default_factory=dict)


def extract_releases(
    package: str, indexed: Indexed, coverage: Coverage, index: PyPISimple, cache: Path
) -> Iterator[Extract]:
    """Yield the extract of each release, oldest first."""
    covered = coverage.packages[package]
    top = coverage.modules_of(package)[0]
    for file in published(index, package, covered.since):
        release = ReleaseCode(file, (top,), cache)
        extract = Extract(file.version)
        with closing(release.archive):
            file_patterns = [f"{top}/{pattern}" for pattern in indexed.files]
            for path in _matching(release.archive.files, file_patterns, "/"):
                extract.tables[path.removeprefix(f"{top}/")] = _table_of(release.archive, path, cache)
            if indexed.modules:
                names = Names(release, covered.stubbed)
                _add_names(extract, names, top, indexed.modules)
                _add_signatures(extract, names, top, indexed.callables)
        yield extract


def _table_of(archive: Archive, path: str, cache: Path) -> bytes:
    saved = cache / f"tables-{code_digest(*_READERS)}" / archive.files[path]
    return cached(saved, lambda: table(read_lines(archive.read(path))))


def _add_names(extract: Extract, names: Names, top: str, inner_patterns: Iterable[str]) -> None:
    patterns = [f"{top}.{pattern}" if pattern else top for pattern in inner_patterns]
    for module in _matching(names.release.modules, patterns, "."):
        inner = _without_top(module)
        listed = names.of_module(module)
        extract.modules[inner] = listed.is_open
        extract.names.update(_qualified(inner, listed.certain))
        extract.doubtful.update(_qualified(inner, listed.doubtful))
    for module in patterns:
        if "*" not in module and module not in names.release.modules:
            # Its parent may serve it under another name.
            is_absent = isinstance(names.find(f"{module}:"), Absent)
            extract.modules[_without_top(module)] = not is_absent


def _without_top(module: str) -> str:
    return module.partition(".")[2]


def _qualified(module: str, names: Iterable[str]) -> Iterator[str]:
    """Yield each ordinary name, with its module in front."""
    for name in names:
        if name.isidentifier() and not name.endswith("__"):
            yield f"{module}.{name}" if module else name


def _add_signatures(extract: Extract, names: Names, top: str, patterns: Collection[str]) -> None:
    candidates = set(extract.names)
    owners = {pattern.rpartition(".")[0] for pattern in patterns}  # the classes, in patterns like Class.method
    for owner in sorted(owners & extract.names):
        for method in public_methods(names, names.find(f"{top}:{owner}")):
            candidates.add(f"{owner}.{method}")
    for name in _matching(candidates, patterns, "."):
        extract.names.add(name)
        extract.signatures[name] = accepted_keywords(names, names.find(f"{top}:{name}"))


def _matching(items: Collection[str], patterns: Iterable[str], separator: str) -> list[str]:
    """Return the items that match a pattern, sorted. A `*` stays between two separators."""
    matching = set()
    for pattern in patterns:
        for item in fnmatch.filter(items, pattern):
            if item.count(separator) == pattern.count(separator):
                matching.add(item)
    return sorted(matching)
