"""The flags and config files that feed a program's dataclass parser, as uses of those dataclasses."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ftenv.readers.code.configs import config_entries
from ftenv.readers.code.dicts import with_odds
from ftenv.readers.code.guards import Odds
from ftenv.readers.code.launches import CommandLine
from ftenv.readers.code.resolver import Resolver
from ftenv.readers.code.scopes import CodeScope, Site
from ftenv.readers.code.values import Constant, Entry, External, Values, only

# With these, a parser lets a flag or a key pass that none of its dataclasses has.
_LENIENT = ("return_remaining_strings", "allow_extra_keys")
_STRICT = "fail_with_unknown_args"


@dataclass(frozen=True)
class DataclassParser:
    """One call that parses arguments."""

    owners: tuple[str, ...]
    """The other packages' dataclasses that it fills."""
    own_fields: frozenset[str]
    """The fields that the project's dataclasses add."""
    reads_files: bool
    given: tuple[Entry, ...]
    """The settings that the call itself names, in a dict or a file."""
    odds: Odds

    def foreign(self, entries: Iterable[Entry]) -> list[Entry]:
        """Return the settings that are left to `owners`. `--no_x` turns off the field x."""
        own = self.own_fields | {f"no_{name}" for name in self.own_fields}
        return [entry for entry in entries if entry.key not in own]


def parsers_in(modules: Iterable[CodeScope], resolver: Resolver) -> Iterator[DataclassParser]:
    """Yield the parsers that refuse what they do not know, and all of whose dataclasses can be told."""
    for module in modules:
        for scope in module.with_descendants():
            for site in scope.calls:
                match site.node:
                    case ast.Call(ast.Attribute(owner, method)) if method.startswith("parse"):
                        for value in resolver.values(site.at(owner)):
                            classes = resolver.calls.parsed_classes(value)
                            if classes and (parser := _parser(classes, method, site, resolver)):
                                yield parser


def settings_of(line: CommandLine, resolver: Resolver) -> list[Entry]:
    """Return a command's flags, and the settings of a config file that it gives alone or after --config."""
    entries = []
    files = [word.text for word in line.arguments[:1]]
    for flag in line.flags:
        if flag.name == "config" and flag.value:
            files.append(flag.value)
        else:
            entries.append(Entry(flag.name, flag.place, Odds.SURE, only(Constant(_typed(flag.value)))))
    for name in files:
        if config := config_entries(name, line.folder, resolver.project):
            entries += config.entries
    return entries


def _typed(value: str | None) -> object:
    """Return a flag's value as the parser would take it. A variable that is not known has none."""
    if value is None or value.lower() in ("true", "false"):
        return value is None or value.lower() == "true"
    return None if "$" in value or "{" in value else value


def _parser(classes: list[Values], method: str, site: Site, resolver: Resolver) -> DataclassParser | None:
    keywords = {keyword.key: resolver.values(keyword.value) for keyword in resolver.calls.keywords(site)}
    is_lenient = any(Constant(False) not in keywords[name] for name in _LENIENT if name in keywords)
    if is_lenient or method == "parse_known_args" or Constant(False) in keywords.get(_STRICT, {}):
        return None

    owners = []
    own_fields: set[str] = set()
    for values in classes:
        match list(values):
            case [External(name)]:
                owners.append(name)
            case [CodeScope() as definition] if definition.is_class:
                lineage = resolver.classes.lineage(definition)
                if None in lineage:
                    return None
                owners += [ancestor.name for ancestor in lineage if isinstance(ancestor, External)]
                own_fields.update(field.key for field in resolver.classes.fields(definition))
            case _:
                return None
    if not owners:
        return None

    argument = resolver.calls.argument(site, 0, "args", "yaml_file", "json_file")
    given = [*resolver.dicts.entries(argument), *resolver.dicts.entries(resolver.calls.loaded(argument, site))]
    return DataclassParser(
        owners=tuple(owners),
        own_fields=frozenset(own_fields),
        reads_files=method != "parse_args_into_dataclasses",
        given=tuple(with_odds(given, resolver.odds_of_call(site))),
        # Scripts choose between a file and flags with an `if`, and the command line decides that.
        odds=resolver.odds_of_scope(site.scope),
    )
