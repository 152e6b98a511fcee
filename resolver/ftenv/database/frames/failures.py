"""The releases in which a use of a name certainly raises. What is unknown is never listed."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from packaging.version import Version

from ftenv.database.database import Database
from ftenv.database.frames.history import provider, releases_with, releases_without
from ftenv.database.frames.schema import History, paths, read

Combination = Mapping[str, frozenset[Version]]
"""Releases by package. A use certainly raises when each package is at one of its releases."""


class Parameters(NamedTuple):
    """What a user's method takes, without `self`."""

    names: tuple[str, ...]
    """Those that can be passed by keyword."""
    positional: int
    """How many it can take by position."""
    required: int
    """How many of those have no default."""
    takes_any_positional: bool
    takes_any_keyword: bool


class NameTables:
    """The questions that a user's code puts to `frames/names/`. An empty answer means that no failure is known."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._paths = paths(History, database)

    @cached_property
    def packages(self) -> Mapping[str, str]:
        """The packages that have a table, by their top modules."""
        return {package.replace("-", "_"): package for package in self._paths}

    def releases(self, package: str) -> tuple[Version, ...]:
        if package not in self._paths:
            return ()
        return read(self._paths[package], History).releases

    def name_failures(self, name: str) -> tuple[Combination, ...]:
        package = self.packages.get(name.partition(".")[0])
        if package is None or "." not in name:
            return ()
        return _only(package, releases_without(package, name, database=self._database))

    def keyword_failures(self, callee: str, keyword: str) -> tuple[Combination, ...]:
        package = self.packages.get(callee.partition(".")[0])
        if package is None:
            return ()
        absent = set(releases_without(package, callee, database=self._database))
        refusing = set(releases_without(package, callee, keyword, database=self._database)) - absent
        base_package, base = provider(package, callee, keyword, database=self._database)
        if base_package == package:
            return _only(package, refusing)
        having = releases_with(package, callee, keyword, database=self._database) or ()
        heirs = set(self.releases(package)) - absent - set(having)
        lacking = releases_without(base_package, base, keyword, database=self._database)
        if not heirs or not lacking:
            return ()
        return ({package: frozenset(heirs), base_package: frozenset(lacking)},)

    def value_failures(self, callee: str, keyword: str, value: str) -> tuple[Combination, ...]:
        return ()

    def attribute_failures(self, owner: str, attribute: str) -> tuple[Combination, ...]:
        return ()

    def override_failures(self, method: str, parameters: Parameters) -> tuple[Combination, ...]:
        return ()

    def model_type_failures(self, model_type: str) -> tuple[Combination, ...]:
        return ()


def _only(package: str, releases: Iterable[Version]) -> tuple[Combination, ...]:
    chosen = frozenset(releases)
    return ({package: chosen},) if chosen else ()
