"""Which releases of one package have a name, or take a keyword, as `explain` asks it."""

import re
from collections.abc import Collection
from typing import NamedTuple

from packaging.version import Version

from ftenv.core.files import read_bytes
from ftenv.database.database import Database
from ftenv.database.frames.failures import NameTables
from ftenv.database.frames.rows import ReleaseSet
from ftenv.database.frames.schema import History, paths, read_scope, top_module


class _Answer(NamedTuple):
    """What is known of one name or keyword."""

    having: ReleaseSet
    lacking: ReleaseSet
    is_complete: bool
    """Whether each release is in one of the two."""


def releases_with(
    package: str, name: str, keyword: str | None = None, *, database: Database
) -> tuple[Version, ...] | None:
    """Return the releases that are known to have `name`, and to name `keyword` in its signature, oldest first.

    The result is empty if every release is known to lack it, and None if that cannot be told. A release that is
    not listed lacks it only if `releases_without` says so.
    """
    answer = _look_up(package, name, keyword, database)
    if not answer.having and not answer.is_complete:
        return None
    return tuple(sorted(answer.having))


def releases_without(package: str, name: str, keyword: str | None = None, *, database: Database) -> tuple[Version, ...]:
    """Return the releases that are known to lack `name`, or to refuse `keyword`, oldest first."""
    return tuple(sorted(_look_up(package, name, keyword, database).lacking))


def provider(package: str, name: str, keyword: str, *, database: Database) -> tuple[str, str]:
    """Return the package and the callable whose version decides on `keyword`: a base class's, if it is inherited."""
    tables = NameTables(database)
    table = tables.table(package)
    if table is None:
        return package, name
    for base in table.keyword(_indexed_name(package, name, database), keyword).inherited:
        top, _, base_name = base.partition(".")
        if top in tables.packages and _look_up(tables.packages[top], base_name, keyword, database).having:
            return tables.packages[top], base_name
    return package, name


def releases_passing(package: str, method: str, keyword: str, *, database: Database) -> ReleaseSet:
    """Return the releases that are known to pass `keyword` when they call `Class.method`."""
    table = NameTables(database).table(package)
    owner, _, name = method.rpartition(".")
    calls = table.calls(owner, name) if table else ()
    return frozenset(release for shape, releases in calls if keyword in shape.keywords for release in releases)


def exporter(name: str, nearby: Collection[str], *, database: Database) -> str | None:
    """Return the package whose top module has had this class or function. `nearby` are the packages of the log.

    Only those with indexed callables count, and a file is parsed only if its text has the name.
    """
    scope = read_scope(database)
    files = paths(History, database)
    word = re.compile(rb"%b(?<!\w%b)(?!\w)" % (re.escape(name).encode(), re.escape(name).encode()))
    indexed = [package for package in scope.packages if scope.packages[package].callables and package in files]
    for package in scope.likeliest(name, indexed, nearby):
        if word.search(read_bytes(files[package])) and releases_with(package, name, database=database):
            return package
    return None


def skipped_releases(package: str, database: Database) -> tuple[Version, ...]:
    """Return the releases that thinning has left out of the package's tables."""
    covered = database.coverage.packages.get(package)
    table = NameTables(database).table(package) if covered and covered.lasted_days else None
    return table.history.skipped if table else ()


def _look_up(package: str, name: str, keyword: str | None, database: Database) -> _Answer:
    tables = NameTables(database)
    table = tables.table(package)
    if table is None:
        return _Answer(frozenset(), frozenset(), is_complete=False)
    name = _indexed_name(package, name, database)
    full_name = f"{top_module(package, database)}.{name}"
    failures = tables.name_failures(full_name)
    if keyword is None:
        owner, _, last = name.rpartition(".")
        having = table.name(name).having | table.attribute(owner, last).having
    else:
        having = table.keyword(name, keyword).having
        failures += tables.keyword_failures(full_name, keyword)

    lacking: ReleaseSet = frozenset()
    for combination in failures:
        others = combination.keys() - {package}
        if all(len(combination[other]) == len(tables.releases(other)) for other in others):
            lacking |= combination[package]
    return _Answer(having, lacking, is_complete=len(having | lacking) == len(table.history.releases))


def _indexed_name(package: str, name: str, database: Database) -> str:
    """Return `name` as the files have it: without the top module, and with a class standing for its constructor."""
    return name.removeprefix(f"{top_module(package, database)}.").removesuffix(".__init__")
