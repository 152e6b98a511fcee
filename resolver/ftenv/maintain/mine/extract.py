"""One release as `matrices/frames/` sees it: its files' tables, its modules' names and its callables' keywords."""

import fnmatch
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import msgpack
from packaging.version import Version

from ftenv.database.contracts import Coverage
from ftenv.database.frames.schema import Indexed
from ftenv.database.frames.table import table
from ftenv.maintain.mine.archive import Archive, Published
from ftenv.maintain.mine.cache import cached, code_digest
from ftenv.maintain.mine.definitions import Ancestor, Definitions, Lineage, own_classes
from ftenv.maintain.mine.interfaces import ClassInterface, FileInterface, read_interface
from ftenv.maintain.mine.keywords import AcceptedKeywords, Keywords
from ftenv.maintain.mine.lines import read_lines
from ftenv.maintain.mine.listing import Listing, list_module
from ftenv.maintain.mine.members import Members, read_members, replaced_methods
from ftenv.maintain.mine.names import Found, Names
from ftenv.maintain.mine.outline import Class
from ftenv.maintain.mine.overridden import calls_on_self, dispatched_calls
from ftenv.maintain.mine.release import ReleaseCode
from ftenv.maintain.mine.syntax import parse, statements

# One function from each module whose code decides what a file's table holds.
_READERS = (read_lines, statements, table)
_Identity = tuple[str, str, tuple[str, ...]]  # a module, a name in it, and perhaps a method


@dataclass(frozen=True)
class Extract:
    """What is indexed of one release. Paths and dotted names leave out the top module."""

    version: Version
    tables: dict[str, bytes] = field(default_factory=dict)
    """Each file's table of lines."""
    all_modules: set[str] = field(default_factory=set)
    modules: dict[str, Listing] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    """The name in `signatures` that each further name of the same definition stands for."""
    signatures: dict[str, AcceptedKeywords] = field(default_factory=dict)
    classes: dict[str, Members] = field(default_factory=dict)
    model_types: set[str] = field(default_factory=set)
    interface: FileInterface = field(default_factory=FileInterface)
    """The classes and functions of all the files in scope, by their bare names."""


def extract_release(file: Published, indexed: Indexed, coverage: Coverage, cache: Path) -> Extract:
    top = coverage.modules_of(file.package)[0]
    release = ReleaseCode(file, (top,), cache)
    archive = release.archive
    extract = Extract(file.version)

    def paths_matching(patterns: Iterable[str]) -> list[str]:
        return _matching(archive.files, [f"{top}/{pattern}" for pattern in indexed.expand(patterns)], "/")

    with closing(archive):
        for path in paths_matching(indexed.files):
            extract.tables[path.removeprefix(f"{top}/")] = _table_of(archive, path, cache)
        for path in paths_matching(indexed.classes):
            _add_interface(extract, archive, path, indexed, cache)
        if indexed.modules:
            definitions = Definitions(Names(release, coverage.packages[file.package].stubbed), top, cache)
            _add_modules(extract, definitions, indexed)
            _add_callables(extract, definitions, indexed)
            for table_name in indexed.model_types:
                extract.model_types.update(definitions.keys(table_name))
    return extract


def _add_interface(extract: Extract, archive: Archive, path: str, indexed: Indexed, cache: Path) -> None:
    """Add one file's definitions. Classes that share a name count as one."""

    def read_anew() -> bytes:
        tree = parse(archive.read(path))
        return msgpack.encode(read_interface(tree) if tree else FileInterface())

    saved = cache / f"interfaces-{code_digest(read_interface, statements)}" / archive.files[path]
    file = msgpack.decode(cached(saved, read_anew), type=FileInterface)
    whole = extract.interface
    whole.functions |= file.functions
    whole.other_names |= file.other_names
    for name, target in file.other_names.items():
        whole.classes.setdefault(name, ClassInterface()).bases.add(target)

    top = path.partition("/")[0]
    for name, part in file.classes.items():
        part.bases = {base.removeprefix(f"{top}.").removeprefix(".") for base in part.bases} - {name}
        for holder in indexed.served:
            part.attributes.update(part.strings.get(holder, ()))
        whole.classes.setdefault(name, ClassInterface()).add(part)


def _table_of(archive: Archive, path: str, cache: Path) -> bytes:
    saved = cache / f"tables-{code_digest(*_READERS)}" / archive.files[path]
    return cached(saved, lambda: table(read_lines(archive.read(path))))


def _add_modules(extract: Extract, definitions: Definitions, indexed: Indexed) -> None:
    top = definitions.top
    modules = definitions.names.release.modules
    for module in modules:
        if module != top and module.replace(".", "_").isidentifier():
            extract.all_modules.add(_without_top(module))
    patterns = [f"{top}.{pattern}" if pattern else top for pattern in indexed.expand(indexed.modules)]
    for module in _matching(modules, patterns, "."):
        extract.modules[_without_top(module)] = list_module(definitions, module, indexed)

    redirected = {module for table_name in indexed.redirects for module in definitions.keys(table_name)} - set(modules)
    extract.all_modules.update(map(_without_top, redirected))
    for module in _matching(redirected, patterns, "."):
        extract.modules[_without_top(module)] = Listing(is_open=True)


def _without_top(module: str) -> str:
    return module.partition(".")[2]


def _add_callables(extract: Extract, definitions: Definitions, indexed: Indexed) -> None:
    keywords = Keywords(definitions, extract.version, indexed)
    for name, loader in indexed.loaders.items():
        extract.signatures[name] = keywords.of_loader(loader)

    keys: dict[_Identity, str] = {}
    for name, found in _callables(extract, definitions, indexed):
        key = keys.setdefault(_identity(definitions, found), name)
        if key != name:
            extract.aliases[name] = key
        elif name not in extract.signatures:
            extract.signatures[name] = keywords.of(found)
            if isinstance(found.binding, Class) and not found.attributes:
                extract.classes[name] = _members(name, definitions.lineage(found), definitions, indexed)

    for pattern, receiver in indexed.forwards.items():
        for name in _matching(extract.signatures, [pattern], "."):
            extract.signatures[name].is_open = False
            extract.signatures[name].bases = [receiver]


def _callables(extract: Extract, definitions: Definitions, indexed: Indexed) -> Iterator[tuple[str, Found]]:
    """Yield the callables in scope and their methods, then the same definitions under other modules' names."""
    listed: set[str] = set()
    for module, listing in extract.modules.items():
        listed.update(f"{module}.{name}" if module else name for name in listing.names | listing.optional)

    chosen = {}
    for name in sorted(_matching(listed, indexed.callables, "."), key=_shortest_first):
        if found := definitions.find(name):
            chosen[name] = found
    yield from chosen.items()

    for owner, found in chosen.items():
        if isinstance(found.binding, Class):
            methods = [f"{owner}.{method}" for method in _methods(definitions.lineage(found))]
            for name in _matching(methods, indexed.callables, "."):
                yield name, replace(found, attributes=(name.rpartition(".")[2],))

    last_parts = {name.rpartition(".")[2] for name in chosen}
    for name in sorted(listed - chosen.keys(), key=_shortest_first):
        if name.rpartition(".")[2] in last_parts and (found := definitions.find(name)):
            yield name, found


def _shortest_first(name: str) -> tuple[int, int, str]:
    return name.count("."), len(name), name


def _methods(ancestors: Lineage) -> Iterator[str]:
    for ancestor in own_classes(ancestors):
        for name, body in ancestor.body.methods.items():
            is_property = any(decorator.endswith(("property", ".setter")) for decorator in body.decorators)
            if not is_property and not name.startswith("__"):
                yield name


def _identity(definitions: Definitions, found: Found) -> _Identity:
    """Return what is equal for the names of one definition. A method belongs to the class that defines it."""
    if found.attributes:
        for ancestor in definitions.lineage(found):
            if not isinstance(ancestor, Ancestor):
                break
            if found.attributes[0] in ancestor.body.methods:
                return ancestor.module, ancestor.name, found.attributes
    return found.module, found.name, found.attributes


def _members(name: str, ancestors: Lineage, definitions: Definitions, indexed: Indexed) -> Members:
    members = read_members(definitions, ancestors)
    for pattern, entries in indexed.entries.items():
        if fnmatch.fnmatchcase(name, pattern):
            members.calls = calls_on_self(ancestors, entries)
            if members.bases:
                members.replaced = replaced_methods(ancestors)
    if name in indexed.dispatchers:
        dispatcher = definitions.find(indexed.dispatchers[name])
        if dispatcher and dispatcher.attributes:
            members.calls = dispatched_calls(definitions.lineage(dispatcher), dispatcher.attributes[0])
    return members


def _matching(items: Collection[str], patterns: Iterable[str], separator: str) -> list[str]:
    """Return the items that match a pattern, sorted. A `*` stays between two separators."""
    matching = set()
    for pattern in patterns:
        if "*" not in pattern:
            if pattern in items:
                matching.add(pattern)
            continue
        for item in fnmatch.filter(items, pattern):
            if item.count(separator) == pattern.count(separator):
                matching.add(item)
    return sorted(matching)
