"""Looking things up in one package's file in `frames/names/`. Dotted names leave out the top module."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from ftenv.core.files import read_bytes
from ftenv.database.frames.calls import CallShape, Parameters
from ftenv.database.frames.rows import ReleaseSet, RowReader
from ftenv.database.frames.schema import ClassMembers, History, Spans, read

_NONE: ReleaseSet = frozenset()
_DUNDER = "*__"  # Python gives these to every module and object.


@dataclass
class Verdicts:
    """What one package's table says to a question. Of a release that is nowhere here, nothing is known."""

    having: ReleaseSet = _NONE
    lacking: ReleaseSet = _NONE
    inherited: dict[str, ReleaseSet] = field(default_factory=dict)
    """The releases that leave the answer to another package, by the full dotted name to ask there."""

    def defer(self, base: str, releases: ReleaseSet) -> None:
        if releases:
            self.inherited[base] = self.inherited.get(base, _NONE) | releases


class NameTable(RowReader):
    def __init__(self, path: Path, history: History) -> None:
        super().__init__(path, history.releases)
        self.history = history
        self._all = frozenset(history.releases)

    def name(self, name: str) -> Verdicts:
        """Judge a module, or a name in one. Anything deeper is lacking only where its owner is."""
        if not name:
            return Verdicts(having=self._all)
        owner, _, last = name.rpartition(".")
        having = self._with(name, self.history.all_modules)
        owner_is_module = self._with(owner, self.history.all_modules) if owner else self._all
        lacking = _NONE
        if module := self.history.modules.get(owner):
            having |= self._with(last, module.names) | self._with(last, module.optional)
            lacking = owner_is_module - having - self._with(last, module.doubtful) - self._in(module.unsure)
        elif having:
            lacking = owner_is_module - having
        if any(fnmatchcase(name, pattern) for pattern in (_DUNDER, *self.history.made)):
            lacking = _NONE
        return Verdicts(having, lacking | self.name(owner).lacking)

    def attribute(self, owner: str, attribute: str) -> Verdicts:
        """Judge an attribute of a class's instances, in the releases that have the class."""
        verdicts = Verdicts()
        for members, releases in self._classes(owner):
            having = releases & self._with(attribute, members.attributes)
            verdicts.having |= having
            self._add_rest(verdicts, releases - having - self._in(members.unsure), members.bases)
        return verdicts

    def keyword(self, callee: str, keyword: str) -> Verdicts:
        """Judge a keyword, in the releases that have the callee. A class stands for its constructor."""
        callee = callee.removesuffix(".__init__")
        verdicts = Verdicts()
        for key, releases in self._definitions(callee):
            signature = self.history.signatures[key]
            having = releases & self._with(keyword, signature.keywords)
            verdicts.having |= having
            verdicts.lacking |= releases & self._with(keyword, signature.refuses)
            self._add_rest(verdicts, releases - having - self._in(signature.unsure), signature.inherits)

        owner, _, method = callee.rpartition(".")
        for base, releases in self.attribute(owner, method).inherited.items():
            verdicts.defer(f"{base}.{method}", releases)
        return verdicts

    def value(self, callee: str, keyword: str, value: str) -> Verdicts:
        """Judge the value of a keyword that an enumeration checks."""
        verdicts = Verdicts()
        for members, releases in self._classes(callee.removesuffix(".__init__")):
            choices = members.choices.get(keyword, {})
            checked = releases.intersection(_NONE.union(*map(self._in, choices)))
            having = checked & self._with(value, choices)
            verdicts.having |= having
            verdicts.lacking |= checked - having
            for base, spans in members.bases.items():
                verdicts.defer(base, (releases - checked) & self._in(spans))
        return verdicts

    def model_type(self, model_type: str) -> Verdicts:
        if not self.history.model_types:
            return Verdicts()
        having = self._with(model_type, self.history.model_types)
        return Verdicts(having, self._all - having)

    def calls(self, owner: str, method: str) -> Iterator[tuple[CallShape, ReleaseSet]]:
        """Yield each way in which the package calls a method, with the releases that do."""
        for members, releases in self._classes(owner):
            for text, calling in self._starting("", members.calls.get(method, {})):
                if shape := CallShape.parse(text):
                    yield shape, releases & calling

    def misfit_calls(self, owner: str, method: str, parameters: Parameters) -> dict[tuple[str, ...], ReleaseSet]:
        """Return, by the path to each caller, the releases in which none of its calls fits an override."""
        calling = defaultdict[tuple[str, ...], ReleaseSet](frozenset)
        fitting = defaultdict[tuple[str, ...], ReleaseSet](frozenset)
        for shape, releases in self.calls(owner, method):
            calling[shape.path] |= releases
            if shape.fits(parameters):
                fitting[shape.path] |= releases
        return {path: releases - fitting[path] for path, releases in calling.items()}

    def heirs(self, owner: str, methods: tuple[str, ...] = ()) -> dict[str, ReleaseSet]:
        """Return, by base class, the releases in which a class inherits from it and lets these methods of it run."""
        verdicts = Verdicts()
        for members, releases in self._classes(owner):
            replacing = _NONE.union(*(self._with(method, members.replaces) for method in methods))
            for base, spans in members.bases.items():
                verdicts.defer(base, (releases & self._in(spans)) - replacing)
        return verdicts.inherited

    def _add_rest(self, verdicts: Verdicts, rest: ReleaseSet, bases: Mapping[str, Spans]) -> None:
        """Settle the releases that do not have a thing themselves. With several bases, nothing is known."""
        heirs = {base: rest & self._in(spans) for base, spans in bases.items()}
        verdicts.lacking |= rest.difference(*heirs.values())
        for base, releases in heirs.items():
            others = [heirs[other] for other in heirs if other != base]
            verdicts.defer(base, releases.difference(*others))

    def _definitions(self, name: str) -> Iterator[tuple[str, ReleaseSet]]:
        """Yield each key of `signatures` that the name stands for, with the releases in which it does."""
        owner, _, method = name.rpartition(".")
        for key, classes in self.history.shared.items():
            if method == key.rpartition(".")[2] and re.fullmatch(classes, owner.rpartition(".")[2]):
                yield key, self._all - self.name(owner).lacking
                return
        if name in self.history.signatures:
            yield name, self._in(self.history.signatures[name].releases)
        for key, spans in self.history.aliases.get(name, {}).items():
            if key in self.history.signatures:
                yield key, self._in(spans)
        for owner_key, spans in self.history.aliases.get(owner, {}).items():
            for key, releases in self._definitions(f"{owner_key}.{method}"):
                yield key, releases & self._in(spans)

    def _classes(self, name: str) -> Iterator[tuple[ClassMembers, ReleaseSet]]:
        for key, releases in self._definitions(name):
            if key in self.history.classes:
                yield self.history.classes[key], releases


def open_table(path: Path) -> NameTable:
    """Return what the file holds now. It is indexed again only if it has changed."""
    return _open(path, read_bytes(path))


@lru_cache(maxsize=32)
def _open(path: Path, content: bytes) -> NameTable:
    return NameTable(path, read(path, History))
