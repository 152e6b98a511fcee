"""The releases in which a use of a name certainly raises. What is unknown is never listed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from packaging.version import Version

from ftenv.database.database import Database
from ftenv.database.frames.calls import Parameters
from ftenv.database.frames.names import NameTable, Verdicts, open_table
from ftenv.database.frames.rows import ReleaseSet
from ftenv.database.frames.schema import History, paths, top_module

__all__ = ["Combination", "NameTables", "Parameters"]

Combination = Mapping[str, frozenset[Version]]
"""Releases by package. A use certainly raises when each package is at one of its releases."""
_Question = Callable[[NameTable, str], Verdicts]
_MODEL_LIBRARY = "transformers"  # whose `config.json` has a `model_type`


class NameTables:
    """The questions that a user's code puts to `frames/names/`. An empty answer means that no failure is known.

    Names are dotted in full, as the user wrote them. A package's file is read when it is first needed.
    """

    def __init__(self, database: Database) -> None:
        self._paths = paths(History, database)
        self._tables: dict[str, NameTable] = {}
        self.packages: Mapping[str, str] = {top_module(package, database): package for package in self._paths}
        """The packages that have a table, by their top modules."""

    def table(self, package: str) -> NameTable | None:
        if package not in self._tables and package in self._paths:
            self._tables[package] = open_table(self._paths[package])
        return self._tables.get(package)

    def releases(self, package: str) -> tuple[Version, ...]:
        table = self.table(package)
        return table.history.releases if table else ()

    def name_failures(self, name: str) -> tuple[Combination, ...]:
        """Return where a module, a name in one, or an attribute of a class is missing."""
        owner, _, last = name.rpartition(".")
        return _merged([*self._failures(name, NameTable.name), *self.attribute_failures(owner, last)])

    def keyword_failures(self, callee: str, keyword: str) -> tuple[Combination, ...]:
        """Return where the callee is there, and refuses the keyword."""
        return _merged(self._failures(callee, lambda table, name: table.keyword(name, keyword)))

    def value_failures(self, callee: str, keyword: str, value: str) -> tuple[Combination, ...]:
        """Return where the callee takes the keyword, and refuses this value for it."""
        return _merged(self._failures(callee, lambda table, name: table.value(name, keyword, value)))

    def attribute_failures(self, owner: str, attribute: str) -> tuple[Combination, ...]:
        """Return where a class is there, and its instances lack the attribute.

        One that no release has is unknown, since other code may set it.
        """

        def question(table: NameTable, name: str) -> Verdicts:
            return table.attribute(name, attribute)

        if not self._some_release_has(owner, question):
            return ()
        return _merged(self._failures(owner, question))

    def override_failures(self, method: str, parameters: Parameters) -> tuple[Combination, ...]:
        """Return where the library calls `Class.method` in a way that an override with these parameters cannot take."""
        owner, _, name = method.rpartition(".")
        return _merged(combination for _, combination in self._misfit_calls(owner, name, parameters))

    def model_type_failures(self, model_type: str) -> tuple[Combination, ...]:
        """Return where the model type is not built in."""
        return _merged(self._failures(_MODEL_LIBRARY, lambda table, _: table.model_type(model_type)))

    def _locate(self, dotted: str) -> tuple[str, NameTable | None, str]:
        """Return the package of a dotted name, its table, and the rest of the name."""
        top, _, name = dotted.partition(".")
        package = self.packages.get(top, "")
        return package, self.table(package), name

    def _failures(self, dotted: str, question: _Question) -> Iterator[Combination]:
        package, table, name = self._locate(dotted)
        if table is None:
            return
        verdicts = question(table, name)
        yield {package: verdicts.lacking}
        for base, heirs in verdicts.inherited.items():
            for combination in self._failures(base, question):
                yield {package: heirs, **combination}

    def _some_release_has(self, dotted: str, question: _Question) -> bool:
        _, table, name = self._locate(dotted)
        if table is None:
            return False
        verdicts = question(table, name)
        return bool(verdicts.having) or any(self._some_release_has(base, question) for base in verdicts.inherited)

    def _misfit_calls(
        self, owner: str, method: str, parameters: Parameters
    ) -> Iterator[tuple[tuple[str, ...], Combination]]:
        """Yield the path to each caller whose call does not fit, with where that is so."""
        package, table, name = self._locate(owner)
        if table is None:
            return
        for path, releases in table.misfit_calls(name, method, parameters).items():
            yield path, {package: releases}
        for base in table.heirs(name):
            for path, combination in self._misfit_calls(base, method, parameters):
                heirs = table.heirs(name, path).get(base, frozenset())
                yield path, {package: heirs, **combination}


def _merged(combinations: Iterable[Combination]) -> tuple[Combination, ...]:
    """Drop the combinations that nothing is in, and join those that differ only in their last package's releases."""
    joined = defaultdict[tuple[tuple[tuple[str, ReleaseSet], ...], str], ReleaseSet](frozenset)
    for combination in combinations:
        if all(combination.values()):
            *others, (package, releases) = combination.items()
            joined[tuple(others), package] |= releases
    return tuple({**dict(others), package: releases} for (others, package), releases in joined.items())
