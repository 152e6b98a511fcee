"""One release as `matrices/frames/` sees it: its files' tables, its modules' names and its callables' keywords."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import filter as matching
from functools import cache, partial
from inspect import getfile
from pathlib import Path

from packaging.version import Version
from pypi_simple import PyPISimple

from ftenv.database.contracts import Coverage
from ftenv.database.frames.schema import Indexed
from ftenv.database.frames.table import table
from ftenv.maintain.mine.archive import Archive, cached, published
from ftenv.maintain.mine.lines import lines
from ftenv.maintain.mine.names import Absent, Answer, Names
from ftenv.maintain.mine.release import Release
from ftenv.maintain.mine.signatures import Taken, methods, taken


@dataclass(frozen=True)
class Extract:
    """Paths and dotted names leave out the top module."""

    version: Version
    tables: dict[str, bytes] = field(default_factory=dict)
    modules: dict[str, bool] = field(default_factory=dict)
    """Whether each may have any name."""
    names: set[str] = field(default_factory=set)
    doubtful: set[str] = field(default_factory=set)
    signatures: dict[str, Taken] = field(default_factory=dict)


def extracts(package: str, indexed: Indexed, coverage: Coverage, index: PyPISimple, folder: Path) -> Iterator[Extract]:
    """Of each release, oldest first. `folder` is the cache."""
    covered, top = coverage.packages[package], coverage.modules_of(package)[0]
    for file in published(index, package, covered.since):
        release, extract = Release(file, (top,), folder), Extract(file.version)
        try:
            for path in _chosen(release.archive.files, [f"{top}/{each}" for each in indexed.files], "/"):
                saved = folder / f"tables-{_readers()}" / release.archive.files[path]
                extract.tables[path.partition("/")[2]] = cached(saved, partial(_table, release.archive, path))
            if indexed.modules:
                names = Names(release, covered.stubbed)
                _add_names(extract, names, indexed.modules)
                _add_signatures(extract, names, indexed.callables)
        finally:
            release.archive.close()
        yield extract


def _table(archive: Archive, path: str) -> bytes:
    return table(lines(archive.read(path)))


def _add_names(extract: Extract, names: Names, patterns: Iterable[str]) -> None:
    top = names.release.tops[0]
    patterns = [f"{top}.{each}".rstrip(".") for each in patterns]
    for module in _chosen(names.release.modules, patterns, "."):
        inner = module.partition(".")[2]
        having, doubtful, extract.modules[inner] = names.listed(module)
        extract.names.update(f"{inner}.{name}".lstrip(".") for name in having if _is_plain(name))
        extract.doubtful.update(f"{inner}.{name}".lstrip(".") for name in doubtful if _is_plain(name))
    for module in patterns:
        # Its parent may serve it under another name.
        if "*" not in module and module not in names.release.modules:
            extract.modules[module.partition(".")[2]] = not isinstance(names.find(f"{module}:"), Absent)


def _is_plain(name: str) -> bool:
    return name.isidentifier() and not name.endswith("__")


def _add_signatures(extract: Extract, names: Names, patterns: Iterable[str]) -> None:
    def find(name: str) -> Answer:
        return names.find(f"{names.release.tops[0]}:{name}")

    owners = {pattern.rpartition(".")[0] for pattern in patterns} & extract.names
    members = {f"{owner}.{method}" for owner in owners for method in methods(names, find(owner))}
    for name in _chosen(extract.names | members, patterns, "."):
        extract.names.add(name)
        extract.signatures[name] = taken(names, find(name))


def _chosen(items: Iterable[str], patterns: Iterable[str], separator: str) -> list[str]:
    """Those that match a pattern, in which `*` stays between two separators."""
    return sorted(
        {
            item
            for pattern in patterns
            for item in matching(items, pattern)
            if item.count(separator) == pattern.count(separator)
        }
    )


@cache
def _readers() -> str:
    """A change to the readers makes their earlier answers stale."""
    return hashlib.sha256(b"".join(Path(getfile(each)).read_bytes() for each in (lines, table))).hexdigest()[:12]
