"""A project's own classes: their ancestors, members and fields."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ftenv.readers.code.guards import Odds
from ftenv.readers.code.lookup import MAX_BINDINGS, final_bindings
from ftenv.readers.code.scopes import CodeScope
from ftenv.readers.code.values import Entry, External, Object, Super, Values, capped, merged, only

if TYPE_CHECKING:
    from ftenv.readers.code.resolver import Resolver

Ancestor = CodeScope | External | None
"""None stands for a base that cannot be told."""

_EMPTY_BASES = ("object", "abc.ABC", "typing.Generic")


class Classes:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._lineages: dict[CodeScope, list[Ancestor]] = {}

    def lineage(self, definition: CodeScope) -> list[Ancestor]:
        """Return the class and its ancestors, depth first."""
        if definition not in self._lineages:
            self._lineages[definition] = [definition]
            found = [definition, *self._ancestors(definition)]
            self._lineages[definition] = list(dict.fromkeys(found))
        return self._lineages[definition]

    def external_base(self, definition: CodeScope) -> External | None:
        """Return the nearest ancestor in another package, unless one that cannot be told comes before it."""
        for ancestor in self.lineage(definition):
            if not isinstance(ancestor, CodeScope):
                return ancestor
        return None

    def own_lineage(self, definition: CodeScope) -> list[CodeScope]:
        return [ancestor for ancestor in self.lineage(definition) if isinstance(ancestor, CodeScope)]

    def constructor(self, definition: CodeScope) -> CodeScope | None:
        """Return the project's own `__init__` that makes the class's instances, if one does."""
        for ancestor in self.lineage(definition):
            if not isinstance(ancestor, CodeScope):
                return None
            for method in ancestor.children:
                if method.name == "__init__":
                    return method
            if ancestor.is_decorated("dataclass"):
                return None
        return None

    def fields(self, definition: CodeScope) -> Iterator[Entry]:
        """Yield the annotated names of a class and of its own ancestors."""
        for ancestor in self.own_lineage(definition):
            for name, bindings in ancestor.bindings.items():
                site = bindings[-1].site
                if site.scope is ancestor and isinstance(site.node, ast.AnnAssign):
                    yield Entry(name, site.place, Odds.SURE, site.at(site.node.value) if site.node.value else {})

    def member(self, owner: Object | Super | CodeScope, name: str) -> Values:
        if isinstance(owner, CodeScope):
            return self._inherited(self.lineage(owner), name, is_of_instance=False) if owner.is_class else {}
        assert isinstance(owner.of, CodeScope)
        if isinstance(owner, Super):
            return self._inherited(self.lineage(owner.of)[1:], name, is_of_instance=True)

        if owner.made_at and self.constructor(owner.of) is None:
            for keyword in self._resolver.calls.keywords(owner.made_at):
                if keyword.key == name:
                    return capped(self._resolver.values(keyword.value), keyword.odds)
        return self._inherited(self.lineage(owner.of), name, is_of_instance=True)

    def _inherited(self, lineage: list[Ancestor], name: str, *, is_of_instance: bool) -> Values:
        resolver = self._resolver
        for ancestor in lineage:
            if ancestor is None:
                return {}
            if isinstance(ancestor, External):
                return only(External(f"{ancestor.name}.{name}", is_of_instance))
            if assigned := ancestor.bindings.get(f"self.{name}"):
                values = merged(resolver.of_bindings([binding]) for binding in assigned[:MAX_BINDINGS])
                return values if len(assigned) == 1 else capped(values, Odds.MAYBE)
            if name in ancestor.bindings:
                return self._defined(ancestor, name)
        return {}

    def _defined(self, definition: CodeScope, name: str) -> Values:
        bindings = final_bindings(definition.bindings[name])
        values = self._resolver.of_bindings(bindings)
        statement = bindings[0].site
        if not isinstance(statement.node, ast.AnnAssign):
            return values
        # A field's default may be replaced, and its annotation holds either way.
        annotated = self._resolver.calls.instances_of(statement.at(statement.node.annotation))
        return merged([capped(values, Odds.MAYBE), annotated])

    def _ancestors(self, definition: CodeScope) -> Iterator[Ancestor]:
        assert isinstance(definition.node, ast.ClassDef)
        for base in definition.node.bases:
            if isinstance(base, ast.Subscript):  # such as Generic[T]
                base = base.value
            values = list(self._resolver.values(definition.definition.at(base)))
            match values:
                case [External(name)] if name in _EMPTY_BASES:
                    continue
                case [External() as external]:
                    yield external
                case [CodeScope() as parent] if parent.is_class:
                    yield from self.lineage(parent)
                case _:
                    yield None
