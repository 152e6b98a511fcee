"""The definitions behind one release's names, read in more detail than an outline has."""

import ast
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import msgpack

from ftenv.maintain.mine.bindings import Bindings, read_bindings, read_keys
from ftenv.maintain.mine.bodies import ClassBody, FunctionBody, read_class, read_function
from ftenv.maintain.mine.cache import cached, code_digest
from ftenv.maintain.mine.classes import class_of, lineage
from ftenv.maintain.mine.names import Foreign, Found, Names
from ftenv.maintain.mine.outline import Class, Function, Value
from ftenv.maintain.mine.references import top_module_of
from ftenv.maintain.mine.syntax import parse, statements

# They bring no keyword, and no attribute that differs between releases.
_PLAIN_BASES = ("str", "int", "Enum", "enum.Enum", "StrEnum")


class Ancestor(NamedTuple):
    """A class of this release."""

    module: str
    name: str
    outline: Class
    body: ClassBody


Lineage = list[Ancestor | str | None]
"""A class and its ancestors. A string is the dotted name of another package's class, and None cannot be read."""


class Definitions:
    """Dotted names leave out the top module. What is read of a file is cached by the file's content."""

    def __init__(self, names: Names, top: str, cache: Path) -> None:
        self.names = names
        self.top = top
        self._cache = cache
        self._answers: dict[tuple[object, ...], Any] = {}

    def find(self, name: str) -> Found | None:
        """Return the class or function that a name stands for, with a method's name as its attribute."""
        parts = f"{self.top}.{name}".split(".")
        length = len(parts) - 1
        while ".".join(parts[:length]) not in self.names.release.modules and length > 1:
            length -= 1
        found = self.names.find(f"{'.'.join(parts[:length])}:{'.'.join(parts[length:])}")
        if not isinstance(found, Found):
            return None
        if found.binding is None and found.name:
            bindings = self.names.release.outline(found.module).bindings.get(found.name, [])
            real = [binding for binding in bindings if not _is_overload(binding)]
            if len(real) == 1:
                found = Found(found.module, found.name, real[0], found.attributes)
        if isinstance(found.binding, Value):  # such as an old spelling that is kept
            bindings = self.names.release.outline(found.module).bindings.get(found.binding.source, [])
            if len(bindings) == 1:
                found = Found(found.module, found.binding.source, bindings[0], found.attributes)
        return found if isinstance(found.binding, Class | Function) else None

    def lineage(self, owner: Found) -> Lineage:
        ancestors: Lineage = []
        plain_bases = 0
        for ancestor in lineage(self.names, owner):
            outline = class_of(ancestor)
            if isinstance(ancestor, Found) and outline is not None:
                body = self._read(read_class, ClassBody | None, ancestor.module, ancestor.name)
                ancestors.append(Ancestor(ancestor.module, ancestor.name, outline, body) if body else None)
                plain_bases += sum(base in _PLAIN_BASES for base in outline.bases)
            elif plain_bases and _may_be_plain(ancestor):
                plain_bases -= 1
            elif isinstance(ancestor, Foreign):
                ancestors.append(f"{top_module_of(ancestor.reference)}.{ancestor.reference.partition(':')[2]}")
            else:
                ancestors.append(None)
        return ancestors

    def function(self, module: str, name: str) -> FunctionBody | None:
        body: FunctionBody | None = self._read(read_function, FunctionBody | None, module, name)
        return body

    def bindings(self, module: str) -> Bindings:
        return self._read(read_bindings, Bindings | None, module) or Bindings()

    def keys(self, table: str) -> list[str]:
        """Return the keys of the mapping with this dotted name. There are none if the release lacks it."""
        module, _, name = f"{self.top}.{table}".rpartition(".")
        return self._read(read_keys, list[str] | None, module, name) or []

    def _read(self, reader: Callable[..., object], schema: Any, module: str, *arguments: str) -> Any:
        """Return what `reader` makes of a module's tree, or None if there is no source that can be parsed."""
        release = self.names.release
        path = release.modules.get(module, {}).get("py")
        if path is None:
            return None

        def read_anew() -> bytes:
            tree: ast.Module | None = parse(release.archive.read(path))
            return msgpack.encode(reader(tree, *arguments) if tree else None)

        key = (reader, module, *arguments)
        if key not in self._answers:
            folder = self._cache / f"{reader.__name__}-{code_digest(reader, statements)}"
            saved = folder / "-".join([release.archive.files[path], *arguments])
            self._answers[key] = msgpack.decode(cached(saved, read_anew), type=schema)
        return self._answers[key]


def own_classes(ancestors: Lineage) -> Iterator[Ancestor]:
    return (ancestor for ancestor in ancestors if isinstance(ancestor, Ancestor))


def _is_overload(binding: object) -> bool:
    return isinstance(binding, Function) and "overload" in binding.decorators


def _may_be_plain(ancestor: Found | Foreign | None) -> bool:
    """A built-in class is found nowhere, and an enumeration in the standard library."""
    return ancestor is None or (isinstance(ancestor, Foreign) and top_module_of(ancestor.reference) == "enum")
