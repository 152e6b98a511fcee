"""What calls give, and what the project's own functions are given."""

from __future__ import annotations

import ast
from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING

from ftenv.readers.code.configs import config_entries
from ftenv.readers.code.dicts import MAX_ENTRIES, with_odds
from ftenv.readers.code.guards import Odds
from ftenv.readers.code.lookup import MAX_BINDINGS
from ftenv.readers.code.scopes import CodeScope, FunctionNode, Site, last_name
from ftenv.readers.code.values import (
    Entries,
    Entry,
    External,
    Items,
    Known,
    Object,
    OpenFile,
    Options,
    Super,
    Values,
    capped,
    merged,
    only,
    texts,
)

if TYPE_CHECKING:
    from ftenv.readers.code.resolver import Resolver

_MAX_CALLERS = 20
# Each of these gives its first argument, or as good as.
_PASS_THROUGH = ("copy.copy", "copy.deepcopy", "str", "pathlib.Path", "os.path.abspath", "os.path.expanduser")
_GIVE_ATTRIBUTES = ("vars", "dataclasses.asdict")
_READ_THE_ENVIRONMENT = ("os.getenv", "os.environ.get")


class Calls:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._callers: dict[str, dict[CodeScope, list[Site]]] = {}

    def keywords(self, site: Site) -> list[Entry]:
        """Return the keywords of a call, with those that come by `**`."""
        assert isinstance(site.node, ast.Call)
        found = []
        for keyword in site.node.keywords:
            if keyword.arg is None:
                found += self._resolver.dicts.entries(site.at(keyword.value))
            else:
                found.append(Entry(keyword.arg, site.at(keyword).place, Odds.SURE, site.at(keyword.value)))
        return found

    def argument(self, site: Site, position: int, *names: str) -> Values:
        """Return the values of an argument that may be given by position or by name."""
        assert isinstance(site.node, ast.Call)
        before = site.node.args[: position + 1]
        if 0 <= position < len(before) and not any(isinstance(each, ast.Starred) for each in before):
            return self._resolver.values(site.at(before[position]))
        named = [keyword for keyword in self.keywords(site) if keyword.key in names]
        return merged(capped(self._resolver.values(keyword.value), keyword.odds) for keyword in named)

    def instances_of(self, annotation: Site) -> Values:
        """Return an instance of the class that an annotation names."""
        node = annotation.node
        if isinstance(node, ast.Subscript) and last_name(node.value) == "Optional":
            annotation = annotation.at(node.slice)
        return _instances(self._resolver.values(annotation))

    def parsed_classes(self, parser: Known) -> list[Values]:
        """Return the dataclasses that an argument parser fills, or none if it is no such parser."""
        if not isinstance(parser, Object) or parser.made_at is None:
            return []
        kind = self._resolver.classes.external_base(parser.of) if isinstance(parser.of, CodeScope) else parser.of
        if kind is None or kind.name.rpartition(".")[2] not in self._resolver.facts.parsers:
            return []
        given = self.argument(parser.made_at, 0, "dataclass_types")
        for value in given:
            if isinstance(value, Items):
                return [self._resolver.values(item) for item in value.items]
        return [given]

    # What a call gives

    def result(self, node: ast.Call, site: Site) -> Values:
        resolver = self._resolver
        if isinstance(node.func, ast.Attribute):
            owners = resolver.values(site.at(node.func.value))
            if values := merged(capped(self._of_method(each, node, site), odds) for each, odds in owners.items()):
                return values
        callees = resolver.values(site.at(node.func))
        return merged(capped(self._of_callee(callee, site), odds) for callee, odds in callees.items())

    def _of_method(self, owner: Known, node: ast.Call, site: Site) -> Values:
        method = last_name(node.func)
        if isinstance(owner, Entries):
            if method == "copy":
                return only(owner)
            if method in ("get", "pop"):
                keys = texts(self.argument(site, 0))
                found = merged(self._resolver.attribute(only(owner), key) for key in keys)
                return found or capped(self.argument(site, 1), Odds.MAYBE)
        if isinstance(owner, OpenFile) and method == "read":
            return only(owner)
        if method in ("read_text", "open") and (names := texts(only(owner))):
            return {OpenFile(name): odds for name, odds in names.items()}
        if method.startswith("parse"):
            if classes := self.parsed_classes(owner):
                return only(Items(tuple(map(_instances, classes))))
            if method == "parse_args" and isinstance(owner, Object) and owner.made_at:
                return only(Options(owner.made_at.scope.module))
        return {}

    def _of_callee(self, callee: Known, site: Site) -> Values:
        if isinstance(callee, External):
            return self._of_external(callee, site)
        if not isinstance(callee, CodeScope):
            return {}
        if callee.is_class:
            return only(Object(callee, site))
        guards = self._resolver.guards
        alternatives = []
        for returned in callee.returns[:MAX_BINDINGS]:
            odds = guards.odds(returned.branch, "call")
            if len(callee.returns) > 1:
                odds = min(odds, Odds.MAYBE)
            alternatives.append(capped(self._resolver.values(returned), odds))
        return merged(alternatives)

    def _of_external(self, callee: External, site: Site) -> Values:
        resolver = self._resolver
        name = callee.name
        owner, _, last = name.rpartition(".")
        if name == "dict":
            return only(Entries((*resolver.dicts.entries(self.argument(site, 0)), *self.keywords(site))))
        if name == "super":
            return only(Super(site.scope.owner)) if site.scope.owner else {}
        if name == "open":
            return {OpenFile(path): odds for path, odds in texts(self.argument(site, 0, "file")).items()}
        if name in _PASS_THROUGH:
            return self.argument(site, 0)
        if name in _GIVE_ATTRIBUTES:
            return resolver.dicts.of_attributes(self.argument(site, 0))
        if name in _READ_THE_ENVIRONMENT:
            return capped(self.argument(site, 1, "default"), Odds.MAYBE)
        if name == "dataclasses.field":
            return self.argument(site, -1, "default")
        if name in resolver.facts.config_loaders:
            return self.loaded(self.argument(site, 0), site)
        if last[:1].isupper():
            return only(Object(External(name), site))
        if last == "from_pretrained" and not callee.is_of_instance:
            return only(Object(External(owner)))
        return {}

    def loaded(self, files: Values, site: Site) -> Values:
        """Return the settings in the config files that `files` name or have open."""
        names = texts(files) | {file.name: odds for file, odds in files.items() if isinstance(file, OpenFile)}
        project = self._resolver.project
        found = ((config_entries(name, site.scope.source.folder, project), odds) for name, odds in names.items())
        return {entries: odds for entries, odds in found if entries}

    # What a function is given

    def parameter(self, parameter: ast.arg, function: CodeScope) -> Values:
        assert isinstance(function.node, FunctionNode)
        signature = function.node.args
        if parameter is signature.kwarg:
            return only(self._further_keywords(function, signature))
        if parameter is signature.vararg:
            return {}

        positional = [*signature.posonlyargs, *signature.args]
        if function.owner and not function.is_decorated("staticmethod"):
            if parameter in positional[:1]:
                return only(function.owner if function.is_decorated("classmethod") else Object(function.owner))
            positional = positional[1:]
        position = positional.index(parameter) if parameter in positional else -1

        alternatives = []
        for call in self.callers(function):
            alternatives.append(capped(self.argument(call, position, parameter.arg), self._resolver.odds_of_call(call)))
        if not any(alternatives) and parameter.annotation:
            annotated = self.instances_of(function.definition.at(parameter.annotation))
            alternatives.append(annotated)
        if default := _default_of(parameter, signature):
            alternatives.append(capped(self._resolver.values(function.definition.at(default)), Odds.MAYBE))
        return merged(alternatives)

    def _further_keywords(self, function: CodeScope, signature: ast.arguments) -> Entries:
        named = {parameter.arg for parameter in (*signature.args, *signature.kwonlyargs)}
        found: list[Entry] = []
        for call in self.callers(function):
            further = [keyword for keyword in self.keywords(call) if keyword.key not in named]
            found += with_odds(further, self._resolver.odds_of_call(call))
        return Entries(tuple(found[:MAX_ENTRIES]))

    def callers(self, function: CodeScope) -> list[Site]:
        """Return some of the calls of a function. A constructor is called by its class's name too."""
        names = [function.name]
        if function.name == "__init__" and function.owner:
            names += [heir.name for heir in self._heirs(function.owner)]
        found = [site for name in dict.fromkeys(names) for site in self._callers_by_name(name).get(function, [])]
        return found[:_MAX_CALLERS]

    def _heirs(self, definition: CodeScope) -> list[CodeScope]:
        """Return the class, and those that name it as a base."""
        return [definition, *self._subclasses_by_base.get(definition.name, ())]

    def _callers_by_name(self, name: str) -> dict[CodeScope, list[Site]]:
        if name not in self._callers:
            found = self._callers[name] = {}
            for site in self._calls_by_name.get(name, ()):
                assert isinstance(site.node, ast.Call)
                for callee in self._resolver.values(site.at(site.node.func)):
                    if isinstance(callee, CodeScope):
                        function = self._resolver.classes.constructor(callee) if callee.is_class else callee
                        if function:
                            found.setdefault(function, []).append(site)
        return self._callers[name]

    @cached_property
    def _calls_by_name(self) -> dict[str, list[Site]]:
        found = defaultdict(list)
        for scope in self._resolver.project.scopes:
            for site in scope.calls:
                assert isinstance(site.node, ast.Call)
                found[last_name(site.node.func)].append(site)
        return found

    @cached_property
    def _subclasses_by_base(self) -> dict[str, list[CodeScope]]:
        found = defaultdict(list)
        for scope in self._resolver.project.scopes:
            if isinstance(scope.node, ast.ClassDef):
                for base in scope.node.bases:
                    found[last_name(base)].append(scope)
        return found


def _instances(classes: Values) -> Values:
    """Return an instance of each value that is a class, other than a builtin or one of `typing`."""
    found: Values = {}
    for value, odds in classes.items():
        match value:
            case CodeScope(is_class=True):
                found[Object(value)] = odds
            case External(name) if "." in name and not name.startswith("typing."):
                found[Object(value)] = odds
    return found


def _default_of(parameter: ast.arg, signature: ast.arguments) -> ast.expr | None:
    if parameter in signature.kwonlyargs:
        return signature.kw_defaults[signature.kwonlyargs.index(parameter)]
    positional = [*signature.posonlyargs, *signature.args]
    defaults = dict(zip(reversed(positional), reversed(signature.defaults), strict=False))
    return defaults.get(parameter)
