"""Looking things up in `frames/classes/`, by the bare names that error messages give."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from ftenv.core.files import read_bytes
from ftenv.database.database import Database
from ftenv.database.frames.calls import FunctionDeclaration
from ftenv.database.frames.names import Verdicts
from ftenv.database.frames.rows import ReleaseSet, RowReader
from ftenv.database.frames.schema import ClassHistory, Interfaces, Words, paths, read, read_scope

Declarations = dict[Version, list[FunctionDeclaration]]
"""How each release declares a function. There are several where several modules use one name."""
_WORD_START = re.compile(r"(?=[A-Z][a-z]|(?<![A-Z])[A-Z])")


class ClassName(NamedTuple):
    package: str
    name: str


class Resemblance(NamedTuple):
    """What the class that a message names is taken for."""

    known: ClassName
    is_same: bool
    """Whether the name is that very class's. Otherwise it is taken for a subclass."""
    is_loose: bool = False
    """Whether the name may well be that of an unrelated class."""


class ClassTable(RowReader):
    """The classes and functions of one package."""

    def __init__(self, path: Path, interfaces: Interfaces) -> None:
        super().__init__(path, interfaces.releases)
        self.interfaces = interfaces

    def attribute(self, name: str, attribute: str) -> Verdicts:
        """Judge an attribute or a method by what a class has from this package, in the releases that have the class."""
        verdicts = Verdicts()
        unsure: ReleaseSet = frozenset()
        for ancestor, releases in self._lineage(name, frozenset(self._releases)):
            if isinstance(ancestor, ClassHistory):
                verdicts.lacking |= releases
                verdicts.having |= releases & self._with(attribute, ancestor.attributes)
                verdicts.having |= releases.intersection(self._declared(attribute, ancestor.methods))
            elif "." in ancestor:
                verdicts.defer(ancestor, releases)
            else:
                unsure |= releases
        verdicts.lacking -= verdicts.having | unsure
        return verdicts

    def method(self, name: str, method: str) -> Declarations:
        """Return the nearest declaration of a method in each release, which may be a base class's."""
        nearest: Declarations = {}
        for ancestor, releases in self._lineage(name, frozenset(self._releases)):
            if isinstance(ancestor, ClassHistory):
                for release, declarations in self._declared(method, ancestor.methods).items():
                    if release in releases:
                        nearest.setdefault(release, declarations)
        return nearest

    def function(self, name: str) -> Declarations:
        return self._declared(name, self.interfaces.functions)

    def definers(self, method: str) -> list[str]:
        """Return the classes that define the method themselves, in some release."""
        classes = self.interfaces.classes
        return [name for name in classes if any(self._starting(f"{method}(", classes[name].methods))]

    def _declared(self, function: str, rows: Words) -> Declarations:
        declared = defaultdict(list)
        for text, releases in self._starting(f"{function}(", rows):
            if declaration := FunctionDeclaration.parse(text):
                for release in releases:
                    declared[release].append(declaration)
        return dict(declared)

    def _lineage(
        self, name: str, releases: ReleaseSet, heirs: tuple[str, ...] = ()
    ) -> Iterator[tuple[ClassHistory | str, ReleaseSet]]:
        """Yield a class and its ancestors, depth first, with their releases. One that is not here is only a name."""
        if name in heirs or not releases:
            return
        history = self.interfaces.classes.get(name)
        present = releases & self._in(history.releases) if history else frozenset()
        if history:
            yield history, present
            for base, inheriting in self._starting("", history.bases):
                yield from self._lineage(base, present & inheriting, (*heirs, name))
        if name in self.interfaces.former_names:
            yield from self._lineage(self.interfaces.former_names[name], releases - present, (*heirs, name))
        else:
            yield name, releases - present


class ClassTables:
    """The tables of all packages. A file is parsed only if its text has the name that is asked for."""

    def __init__(self, database: Database) -> None:
        self.scope = read_scope(database)
        self._paths = paths(Interfaces, database)
        self._owners = database.coverage.owners()

    def table(self, package: str) -> ClassTable:
        return _open(self._paths[package], self._contents[package])

    @property
    def packages(self) -> Collection[str]:
        return self._contents.keys()

    def mentioning(self, text: str) -> list[str]:
        """Return the packages whose files have the text, in the order of the scope."""
        return [package for package, content in self._contents.items() if text.encode() in content]

    def identify(self, name: str, nearby: Sequence[str]) -> Resemblance | None:
        """Return the class of that name, or else the base that its name suggests. `nearby` are the log's packages."""
        if known := self._class_named(name, nearby):
            return Resemblance(known, is_same=True)
        family = next((each for each in self.scope.families if re.search(f"(?:{each.names})$", name)), None)
        if family is None:
            return None
        if not family.is_loose:
            for start in _WORD_START.finditer(name):
                if known := self._class_named(name[start.start() :], nearby):
                    return Resemblance(known, is_same=False)
        base = self._split(family.base)
        return Resemblance(base, is_same=False, is_loose=family.is_loose) if base else None

    def ancestry(self, known: ClassName) -> list[ClassName]:
        """Return the bases that a class has had in other packages, the most basic first, and then the class."""
        found = [known]
        for heir in found:
            for base in map(self._split, self.table(heir.package).attribute(heir.name, "").inherited):
                if base and base not in found:
                    found.append(base)
        return found[::-1]

    def family_bases(self) -> list[ClassName]:
        """Return the classes that others are known to build on."""
        bases = (self._split(family.base) for family in self.scope.families)
        return list(dict.fromkeys(base for base in bases if base))

    def _class_named(self, name: str, nearby: Sequence[str]) -> ClassName | None:
        packages = self.scope.likeliest(name, self.mentioning(f'[classes."{name}"]'), nearby)
        return ClassName(packages[0], name) if packages else None

    def _split(self, dotted: str) -> ClassName | None:
        """Return the class `top_module.Name`, if its package has a table."""
        top_module, _, name = dotted.partition(".")
        package = self._owners.get(top_module, "")
        return ClassName(package, name) if package in self._contents else None

    @cached_property
    def _contents(self) -> dict[str, bytes]:
        return {package: read_bytes(self._paths[package]) for package in self.scope.packages if package in self._paths}


@lru_cache(maxsize=16)
def _open(path: Path, content: bytes) -> ClassTable:
    return ClassTable(path, read(path, Interfaces))
