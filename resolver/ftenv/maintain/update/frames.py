"""Extending `frames/` to new releases. The tables are read back into what they were made from."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from packaging.version import Version

from ftenv.core.files import read_toml, validate
from ftenv.database.contracts import Coverage
from ftenv.database.folders import Folders
from ftenv.database.frames.schema import (
    ClassMembers,
    History,
    Indexed,
    Interfaces,
    Lines,
    Module,
    Signature,
    Words,
    parse_spans,
    tables,
)
from ftenv.maintain.mine.archive import Published
from ftenv.maintain.mine.extract import Extract, extract_release
from ftenv.maintain.mine.interfaces import ClassInterface
from ftenv.maintain.mine.keywords import AcceptedKeywords
from ftenv.maintain.mine.listing import Listing
from ftenv.maintain.mine.members import Members
from ftenv.maintain.refresh.frames import frame_files


@dataclass(frozen=True)
class FrameExtender:
    """It runs in a worker process."""

    folders: Folders
    coverage: Coverage
    cache: Path
    destination: Path

    def extend(
        self, package: str, indexed: Indexed, new: Sequence[Published], releases: Sequence[Version]
    ) -> dict[Path, str]:
        """Return the text of the package's files, with the `new` releases in them."""
        extracts = stored_extracts(package, indexed, self.folders)
        for file in new:
            extracts[file.version] = extract_release(file, indexed, self.coverage, self.cache)
        in_order = [extracts[version] for version in sorted(extracts)]
        return frame_files(package, in_order, releases, indexed, self.destination)


def stored_extracts(package: str, indexed: Indexed, folders: Folders) -> dict[Version, Extract]:
    """Return extracts from which the package's files would be written as they are."""
    extracts: dict[Version, Extract] = {}
    path = folders.file(f"frames/lines/{package}.toml")
    if path.exists():
        lines = validate(read_toml(path), Lines, path)
        _Table(path, lines.releases, extracts).read_lines(lines)
    path = folders.file(f"frames/names/{package}.toml")
    if path.exists():
        history = validate(read_toml(path), History, path)
        _Table(path, history.releases, extracts).read_names(history, indexed)
    path = folders.file(f"frames/classes/{package}.toml")
    if path.exists():
        interfaces = validate(read_toml(path), Interfaces, path)
        _Table(path, interfaces.releases, extracts).read_classes(interfaces)
    return extracts


class _Table:
    """Adds what one file has to the extracts. A release is known by its position in the file."""

    def __init__(self, path: Path, releases: Sequence[Version], extracts: dict[Version, Extract]) -> None:
        self._path = path
        self._releases = releases
        self._extracts = [extracts.setdefault(version, Extract(version)) for version in releases]
        self._parsed: dict[str, set[int]] = {}

    def read_lines(self, lines: Lines) -> None:
        for file in lines.files:
            for extract, table in zip(self._extracts, tables(lines, file, self._path), strict=True):
                if table:
                    extract.tables[file] = table

    def read_names(self, history: History, indexed: Indexed) -> None:
        for position, words in self._words(history.all_modules).items():
            self._extracts[position].all_modules.update(words)
        for position, words in self._words(history.model_types).items():
            self._extracts[position].model_types.update(words)
        for name, module in history.modules.items():
            self._read_module(name, module)
        for alias, targets in history.aliases.items():
            for position, [target] in self._keys(targets).items():
                self._extracts[position].aliases[alias] = target
        for name, signature in history.signatures.items():
            self._read_signature(name, signature, is_loader=name in indexed.loaders)
        for name, members in history.classes.items():
            self._read_members(name, members)

    def read_classes(self, interfaces: Interfaces) -> None:
        for position, words in self._words(interfaces.functions).items():
            self._extracts[position].interface.functions.update(words)
        for name, history in interfaces.classes.items():
            bases = self._words(history.bases)
            attributes = self._words(history.attributes)
            methods = self._words(history.methods)
            for position in self._positions(history.releases):
                interface = ClassInterface(bases[position], attributes[position], methods[position])
                self._extracts[position].interface.classes[name] = interface
        for earlier, later in pairwise(extract.interface for extract in self._extracts):
            for name, former in interfaces.former_names.items():
                if name in later.classes and name not in earlier.classes:
                    later.other_names[former] = name

    def _read_module(self, name: str, module: Module) -> None:
        names = self._words(module.names)
        optional = self._words(module.optional)
        doubtful = self._words(module.doubtful)
        unsure = self._positions(module.unsure)
        # A module that never has a name still has its heading, which any release can stand for.
        for position in {*names, *optional, *doubtful, *unsure} or {0}:
            words = [frozenset(each[position]) for each in (names, optional, doubtful)]
            self._extracts[position].modules[name] = Listing(words[0], words[1], words[2], position in unsure)

    def _read_signature(self, name: str, signature: Signature, *, is_loader: bool) -> None:
        keywords = self._words(signature.keywords)
        refused = self._words(signature.refuses)
        bases = self._keys(signature.inherits)
        unsure = self._positions(signature.unsure)
        named = set[str]().union(*keywords.values()) if is_loader else set()
        for position in self._positions(signature.releases):
            self._extracts[position].signatures[name] = AcceptedKeywords(
                keywords=keywords[position],
                doubtful=named - keywords[position] - refused[position],
                refused=refused[position],
                is_open=position in unsure,
                bases=bases[position],
            )

    def _read_members(self, name: str, members: ClassMembers) -> None:
        attributes = self._words(members.attributes)
        replaced = self._words(members.replaces)
        bases = self._keys(members.bases)
        unsure = self._positions(members.unsure)
        choices = self._nested(members.choices)
        calls = self._nested(members.calls)
        for position in {*attributes, *replaced, *bases, *unsure, *choices, *calls} or {0}:
            self._extracts[position].classes[name] = Members(
                attributes=attributes[position],
                is_open=position in unsure,
                bases=bases[position],
                replaced=replaced[position],
                choices=choices[position],
                calls=calls[position],
            )

    def _positions(self, spans: str) -> set[int]:
        if spans not in self._parsed:
            chosen = parse_spans(spans, self._releases, self._path)
            self._parsed[spans] = {position for position, version in enumerate(self._releases) if version in chosen}
        return self._parsed[spans]

    def _words(self, rows: Words) -> defaultdict[int, set[str]]:
        by_release = defaultdict[int, set[str]](set)
        for spans, text in rows.items():
            words = text.split()
            for position in self._positions(spans):
                by_release[position].update(words)
        return by_release

    def _keys(self, rows: Mapping[str, str]) -> defaultdict[int, list[str]]:
        by_release = defaultdict[int, list[str]](list)
        for key, spans in rows.items():
            for position in self._positions(spans):
                by_release[position].append(key)
        return by_release

    def _nested(self, rows: Mapping[str, Words]) -> defaultdict[int, dict[str, set[str]]]:
        by_release = defaultdict[int, dict[str, set[str]]](dict)
        for key, words in rows.items():
            for position, found in self._words(words).items():
                by_release[position][key] = found
        return by_release
