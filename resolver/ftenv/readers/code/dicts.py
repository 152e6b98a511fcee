"""The keys of dicts: those that are written out, built up line by line, or loaded from a config file."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ftenv.readers.code.guards import Odds
from ftenv.readers.code.lookup import encloses, is_before
from ftenv.readers.code.scopes import CodeScope, Site, last_name
from ftenv.readers.code.values import Entries, Entry, Object, Options, Values, capped, merged, only, texts

if TYPE_CHECKING:
    from ftenv.readers.code.resolver import Resolver

MAX_ENTRIES = 500
_MAX_CHANGES = 100  # of one variable; past that, nothing is concluded of it


class Dicts:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._options: dict[CodeScope, Entries] = {}

    def entries(self, source: Site | Values) -> list[Entry]:
        """Return all that `**source` may pass."""
        found: list[Entry] = []
        for value, odds in self._resolver.values(source).items():
            if isinstance(value, Entries):
                found += with_odds(value.entries, odds)
        return found[:MAX_ENTRIES]

    def literal(self, node: ast.Dict, site: Site) -> Entries:
        found: list[Entry] = []
        for key, value in zip(node.keys, node.values, strict=True):
            found += self.entries(site.at(value)) if key is None else self._keyed(site.at(key), site.at(value))
        return Entries(tuple(found))

    def of_attributes(self, owners: Values) -> Values:
        """Return what `vars` or `asdict` makes of a dataclass, or of argparse's options."""
        alternatives = []
        for owner, odds in owners.items():
            if isinstance(owner, Options):
                alternatives.append(capped(only(self._options_of(owner.module)), odds))
            elif isinstance(owner, Object) and isinstance(owner.of, CodeScope) and owner.of.is_decorated("dataclass"):
                fields = [self._as_default(field) for field in self._resolver.classes.fields(owner.of)]
                alternatives.append(capped(only(Entries(tuple(fields))), odds))
        return merged(alternatives)

    def with_changes(self, values: Values, variable: str, use: Site | None, home: CodeScope) -> Values:
        """Return the dicts among `values` as they are at `use`. `home` is the scope that binds the variable."""
        if Entries not in map(type, values):
            return values
        if any(len(scope.changes.get(variable, ())) > _MAX_CHANGES for scope in (home, use.scope if use else home)):
            return {}
        changes = [] if use and home is use.scope else list(home.changes.get(variable, ()))
        if use:
            changes += [change for change in use.scope.changes.get(variable, ()) if is_before(change.node, use.node)]
        if not changes:
            return values
        changed = []
        for value, odds in values.items():
            if isinstance(value, Entries):
                entries = list(value.entries)
                for change in changes:
                    entries = self._changed(entries, change, use)[:MAX_ENTRIES]
                value = Entries(tuple(entries))
            changed.append({value: odds})
        return merged(changed)

    def _changed(self, entries: list[Entry], change: Site, use: Site | None) -> list[Entry]:
        match change.node:
            case ast.Assign(targets, value):
                keys = [target.slice for target in targets if isinstance(target, ast.Subscript)]
                added = [entry for key in keys for entry in self._keyed(change.at(key), change.at(value))]
            case ast.AugAssign(value=value):
                added = self.entries(change.at(value))
            case ast.Call(ast.Attribute(attr="update"), arguments):
                added = [entry for argument in arguments for entry in self.entries(change.at(argument))]
                added += self._resolver.calls.keywords(change)
            case ast.Call(ast.Attribute(attr="setdefault"), [key, value]):
                added = self._keyed(change.at(key), change.at(value))
            case ast.Call(ast.Attribute(attr="pop"), [key, *_]) | ast.Subscript(slice=key):
                removed = texts(self._resolver.values(change.at(key)))
                return [entry for entry in entries if removed and entry.key not in removed]
            case ast.Call(ast.Attribute(attr="clear")):
                return []
            case _:
                return entries
        is_certain = use is not None and encloses(change.branch, use.branch)
        odds = Odds.SURE if is_certain else self._resolver.guards.odds(change.branch, "call")
        return [*entries, *with_odds(added, odds)]

    def _keyed(self, key: Site, value: Site) -> list[Entry]:
        names = texts(self._resolver.values(key))
        return [Entry(name, key.place, odds, value) for name, odds in names.items()]

    def _as_default(self, entry: Entry) -> Entry:
        """The key is sure to be there, and its value may have been replaced."""
        return entry._replace(value=capped(self._resolver.values(entry.value), Odds.MAYBE))

    def _options_of(self, module: CodeScope) -> Entries:
        if module not in self._options:
            self._options[module] = Entries()
            self._options[module] = Entries(tuple(map(self._as_default, _declared_options(module))))
        return self._options[module]


def with_odds(entries: Iterable[Entry], odds: Odds) -> list[Entry]:
    """Return the entries, none of them surer than `odds`."""
    if odds == Odds.NONE:
        return []
    return [entry._replace(odds=min(entry.odds, odds)) for entry in entries]


def _declared_options(module: CodeScope) -> Iterator[Entry]:
    """Yield the name and the default of each option that the module gives to argparse."""
    for scope in module.with_descendants():
        for site in scope.calls:
            call = site.node
            assert isinstance(call, ast.Call)
            if last_name(call.func) != "add_argument":
                continue
            keywords = {keyword.arg: keyword.value for keyword in call.keywords}
            spellings = [keywords["dest"]] if "dest" in keywords else call.args
            flags = [str(each.value) for each in spellings if isinstance(each, ast.Constant)]
            if flags:
                flag = next((each for each in flags if each.startswith("--")), flags[0])
                default: Site | Values = site.at(keywords["default"]) if "default" in keywords else {}
                yield Entry(flag.lstrip("-").replace("-", "_"), site.place, Odds.SURE, default)
