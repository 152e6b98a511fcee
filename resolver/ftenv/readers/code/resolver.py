"""What names, attributes and literals stand for, across a project's modules."""

import ast
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from ftenv.database.code import CodeFacts
from ftenv.readers.code.calls import Calls
from ftenv.readers.code.classes import Classes
from ftenv.readers.code.dicts import Dicts
from ftenv.readers.code.guards import Guards, Odds
from ftenv.readers.code.lookup import bindings_of, final_bindings
from ftenv.readers.code.project import Project
from ftenv.readers.code.scopes import Assignment, Binding, Branch, CodeScope, Import, Site, dotted
from ftenv.readers.code.values import (
    Constant,
    Entries,
    External,
    Items,
    Known,
    LocalModule,
    Object,
    Options,
    Super,
    Values,
    capped,
    merged,
    only,
)

_MAX_DEPTH = 40
_MAX_PARTS = 8  # of a dotted name


class Resolver:
    def __init__(self, project: Project, guards: Guards, facts: CodeFacts) -> None:
        self.project = project
        self.guards = guards
        self.facts = facts
        self.calls = Calls(self)
        self.classes = Classes(self)
        self.dicts = Dicts(self)
        self._reached: Mapping[CodeScope, Odds] | None = None
        self._known: dict[object, Values] = {}
        self._provisional: set[object] = set()
        """The keys of those values that rest on how sure a caller is to run."""
        self._assumptions = 0
        self._depth = 0

    def limit_to(self, reached: Mapping[CodeScope, Odds]) -> None:
        """Learn how sure each function is to run. Until then they all are, since it takes values to find out."""
        self._reached = reached
        for key in self._provisional:
            del self._known[key]
        self._provisional.clear()

    def odds_of_call(self, site: Site) -> Odds:
        """Return how sure it is that the run stops if a call at `site` fails."""
        self._assumptions += 1
        return min(self.odds_of_scope(site.scope), self.guards.odds(site.branch, "call"))

    def odds_of_scope(self, scope: CodeScope) -> Odds:
        return Odds.SURE if self._reached is None else self._reached.get(scope, Odds.NONE)

    def values(self, source: Site | Values) -> Values:
        if isinstance(source, dict):
            return source
        return self._remembered(source.node, lambda: self._expression(source))

    def _remembered(self, key: object, work_out: Callable[[], Values]) -> Values:
        if key in self._known:
            if key in self._provisional:
                self._assumptions += 1
            return self._known[key]
        if self._depth >= _MAX_DEPTH:
            return {}
        self._known[key] = {}  # what leads back to itself is unknown
        assumptions = self._assumptions
        self._depth += 1
        values = self._known[key] = work_out()
        self._depth -= 1
        if self._assumptions > assumptions:
            self._provisional.add(key)
        return values

    def attribute(self, owners: Values, name: str) -> Values:
        if not owners:
            return owners
        return merged(capped(self._attribute(owner, name), odds) for owner, odds in owners.items())

    def of_bindings(self, bindings: list[Binding]) -> Values:
        """Return the values of a name whose bindings are given, the latest first.

        A binding under a condition may replace those before it, and one under a guard is there to replace them.
        """
        if len(bindings) == 1:
            values = self._binding(bindings[0])
            return capped(values, self._odds_of_binding(bindings[0])) if values else values
        alternatives = []
        limit = Odds.SURE
        for binding in bindings:
            odds = self._odds_of_binding(binding)
            alternatives.append(capped(self._binding(binding), min(odds, limit)))
            limit = min(limit, odds)
        return merged(alternatives)

    def _odds_of_binding(self, binding: Binding) -> Odds:
        branch = binding.site.branch
        if not isinstance(binding.meaning, Import):
            return self.guards.odds(branch, "call")
        odds = self.guards.odds(branch, "import")
        if branch and branch.kind == "try":  # the name need not exist, but where it does it is the one in use
            return max(odds, min(Odds.MAYBE, self.guards.odds(branch.parent, "import")))
        return odds

    def _expression(self, site: Site) -> Values:
        match node := site.node:
            case ast.Constant(value):
                return only(Constant(value))
            case ast.Name(name):
                return self._name(name, site)
            case ast.Attribute(owner, name):
                values = self.attribute(self.values(site.at(owner)), name)
                return self.dicts.with_changes(values, dotted(node), site, site.scope)
            case ast.Call():
                return self.calls.result(node, site)
            case ast.Dict():
                return only(self.dicts.literal(node, site))
            case ast.BinOp(left, ast.BitOr(), right):
                return only(Entries((*self.dicts.entries(site.at(left)), *self.dicts.entries(site.at(right)))))
            case ast.Tuple(items) | ast.List(items):
                return only(Items(tuple(map(site.at, items))))
            case ast.Subscript(owner, key):
                return self._subscript(self.values(site.at(owner)), self.values(site.at(key)))
            case ast.IfExp(test, first, second):
                return self._either([first, second], Branch("if", test, site.scope, site.branch), site)
            case ast.BoolOp(ast.Or(), operands):
                return self._either(operands, Branch("if", node, site.scope, site.branch), site)
            case ast.arg():
                return self.calls.parameter(node, site.scope)
        return {}

    def _either(self, operands: list[ast.expr], branch: Branch, site: Site) -> Values:
        odds = self.guards.own_odds(branch, "call")
        return merged(capped(self.values(site.at(operand)), odds) for operand in operands)

    def _name(self, name: str, site: Site) -> Values:
        scope, bindings = bindings_of(name, site)
        if scope is None:
            return self._starred(site.scope.module, name) or only(External(name))
        return self.dicts.with_changes(self.of_bindings(bindings), name, site, scope)

    def _binding(self, binding: Binding) -> Values:
        site = binding.site
        match meaning := binding.meaning:
            case Import():
                return self._imported(meaning, site.scope.module)
            case Assignment(value, None):
                return self.values(site.at(value))
            case Assignment(value, index):
                return self._subscript(self.values(site.at(value)), only(Constant(index)))
            case CodeScope():
                return only(meaning)
            case ast.arg():
                return self.values(site)
        return {}

    def _imported(self, imported: Import, module: CodeScope) -> Values:
        stem = self.project.stem(imported, module)
        source = LocalModule(stem) if stem else External(imported.module)
        return self._attribute(source, imported.name) if imported.name else only(source)

    def _starred(self, module: CodeScope, name: str) -> Values:
        """Return what a star import brings. Of another package's names, only its classes can be told from builtins."""
        for binding in reversed(module.bindings.get("*", [])):
            assert isinstance(binding.meaning, Import)
            stem = self.project.stem(binding.meaning, module)
            if stem and (values := self._member_of_module(stem, name)):
                return values
            if not stem and name[0].isupper():
                return {External(f"{binding.meaning.module}.{name}"): Odds.MAYBE}
        return {}

    def _attribute(self, owner: Known, name: str) -> Values:
        match owner:
            case External(dotted_name, is_of_instance=False) if dotted_name.count(".") < _MAX_PARTS:
                return only(External(f"{dotted_name}.{name}"))
            case LocalModule(stem):
                return self._member_of_module(stem, name) or only(LocalModule(stem / name))
            case Object() | Options() if name == "__dict__":
                return self.dicts.of_attributes(only(owner))
            case Object(External(class_name)):
                return only(External(f"{class_name}.{name}", is_of_instance=True))
            case Object() | Super() | CodeScope():
                return self.classes.member(owner, name)
            case Options():
                return self._subscript(self.dicts.of_attributes(only(owner)), only(Constant(name)))
            case Entries():  # as a config library gives them
                return self._subscript(only(owner), only(Constant(name)))
        return {}

    def _member_of_module(self, stem: Path, name: str) -> Values:
        module = self.project.module_at(stem)
        if module is None:
            return {}
        return self._remembered((module, name), lambda: self._global(module, name))

    def _global(self, module: CodeScope, name: str) -> Values:
        if name not in module.bindings:
            return self._starred(module, name)
        return self.dicts.with_changes(self.of_bindings(final_bindings(module.bindings[name])), name, None, module)

    def _subscript(self, owners: Values, keys: Values) -> Values:
        alternatives: list[Values] = []
        for owner, owner_odds in owners.items():
            for key, key_odds in keys.items():
                if isinstance(key, Constant):
                    odds = min(owner_odds, key_odds)
                    alternatives += [capped(values, odds) for values in self._items_at(owner, key.value)]
        return merged(alternatives)

    def _items_at(self, owner: Known, key: object) -> Iterator[Values]:
        if isinstance(owner, Entries):
            for entry in owner.entries:
                if entry.key == key:
                    yield capped(self.values(entry.value), entry.odds)
        elif isinstance(owner, Items) and isinstance(key, int) and 0 <= key < len(owner.items):
            yield self.values(owner.items[key])
