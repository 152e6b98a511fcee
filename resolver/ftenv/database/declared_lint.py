"""Mistakes in `declared/`, whose texts are not parsed when they are loaded."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet
from packaging.utils import is_normalized_name
from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.database.database import Database
from ftenv.database.declared import Declared, format_runs, parse_wheels


def lint_declared(database: Database) -> Iterator[str]:
    """Yield a line for each mistake."""
    for package in sorted(database.declared_packages):
        try:
            declared = database.declared(package)
        except InputError as error:
            yield str(error)
            continue
        if declared:
            for problem in _problems(declared):
                yield f"declared/{package}.toml: {problem}"


def _problems(declared: Declared) -> Iterator[str]:
    unreadable = list(_texts(declared))
    if unreadable:
        yield from unreadable
        return
    yield from _releases(declared)
    yield from _files(declared)
    yield from _names(declared)


def _texts(declared: Declared) -> Iterator[str]:
    runs = [files.releases for files in declared.files] + [need.releases for need in declared.requires]
    specifiers = [files.python for files in declared.files] + [need.specifier for need in declared.requires]
    markers = [need.marker for need in declared.requires if need.marker]
    yield from _unreadable(declared.releases, Version, "a version")
    yield from _unreadable(runs, declared.positions, "made of runs of the listed releases")
    yield from _unreadable(specifiers, SpecifierSet, "a specifier")
    yield from _unreadable(markers, Marker, "a marker")
    yield from _unreadable([files.wheels for files in declared.files], parse_wheels, "a description of wheels")


def _unreadable(texts: Iterable[str], parse: Callable[[str], object], what: str) -> Iterator[str]:
    for text in dict.fromkeys(texts):
        try:
            parse(text)
        except (ValueError, InputError):
            yield f"{text!r} is not {what}"


def _releases(declared: Declared) -> Iterator[str]:
    for earlier, later in pairwise(declared.releases):
        if Version(earlier) >= Version(later):
            yield f"release {earlier} must not come before {later}"
    for version in declared.yanked:
        if version not in declared.releases:
            yield f"yanked {version} is not a listed release"


def _files(declared: Declared) -> Iterator[str]:
    versions = list(declared.releases)
    seen = 0
    for files in declared.files:
        mask = declared.positions(files.releases)
        if seen & mask:
            yield f"more than one row of files has {format_runs(versions, seen & mask)}"
        seen |= mask
    every_release = (1 << len(versions)) - 1
    if seen != every_release:
        yield f"no row of files has {format_runs(versions, every_release & ~seen)}"


def _names(declared: Declared) -> Iterator[str]:
    names: set[str] = set()
    for need in declared.requires:
        names.update((need.name, *need.extras))
        if need.under:
            names.add(need.under)
    for name in sorted(names):
        if not is_normalized_name(name):
            yield f"{name!r} is not a normalized name"
