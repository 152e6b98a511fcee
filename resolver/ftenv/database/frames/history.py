"""Which releases of one package have a name, or take a keyword, as `explain` asks it."""

from typing import NamedTuple

from packaging.version import Version

from ftenv.database.database import Database
from ftenv.database.frames.failures import NameTables
from ftenv.database.frames.names import ReleaseSet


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
    answer = _look_up(package, name, keyword, NameTables(database))
    if not answer.having and not answer.is_complete:
        return None
    return tuple(sorted(answer.having))


def releases_without(package: str, name: str, keyword: str | None = None, *, database: Database) -> tuple[Version, ...]:
    """Return the releases that are known to lack `name`, or to refuse `keyword`, oldest first."""
    return tuple(sorted(_look_up(package, name, keyword, NameTables(database)).lacking))


def provider(package: str, name: str, keyword: str, *, database: Database) -> tuple[str, str]:
    """Return the package and the callable whose version decides on `keyword`: a base class's, if it is inherited."""
    tables = NameTables(database)
    table = tables.table(package)
    if table is None:
        return package, name
    for base in table.keyword(_indexed_name(package, name), keyword).inherited:
        base_package, base_name = _split_package(base)
        if _look_up(base_package, base_name, keyword, tables).having:
            return base_package, base_name
    return package, name


def _look_up(package: str, name: str, keyword: str | None, tables: NameTables) -> _Answer:
    table = tables.table(package)
    if table is None:
        return _Answer(frozenset(), frozenset(), is_complete=False)
    name = _indexed_name(package, name)
    full_name = f"{_top_module(package)}.{name}"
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


def _top_module(package: str) -> str:
    return package.replace("-", "_")


def _indexed_name(package: str, name: str) -> str:
    """Return `name` as the files have it: without the top module, and with a class standing for its constructor."""
    return name.removeprefix(f"{_top_module(package)}.").removesuffix(".__init__")


def _split_package(dotted: str) -> tuple[str, str]:
    """Return the package of a dotted name, and the rest of the name."""
    top_module, _, name = dotted.partition(".")
    return top_module.replace("_", "-"), name
