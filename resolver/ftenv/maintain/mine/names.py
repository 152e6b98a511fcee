"""Looking a name up in a release, as a linker would. What cannot be read is unknown, never missing."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ftenv.maintain.mine.outline import Alias, Binding
from ftenv.maintain.mine.references import with_attributes
from ftenv.maintain.mine.release import ReleaseCode

MAX_HOPS = 12
"""How many imports or base classes are followed from one name."""
# transformers reads these modules' `__all__` at run time, even where its imports for type checkers forget one.
_GATHERED = re.compile(r"\.models\.[\w.]+\.(?!modular_|convert_)\w+$")
_STAND_IN = ".dummy_"  # marks the modules whose classes take the place of real ones when a back end is missing


@dataclass(frozen=True)
class Found:
    """The release has the name."""

    module: str
    name: str = ""
    """Empty for the module itself."""
    binding: Binding | None = None
    """None where it is a module, or could be one of several things."""
    attributes: tuple[str, ...] = ()
    """What was asked of it further, and has not been looked up."""


@dataclass(frozen=True)
class Absent:
    """The release certainly lacks this dotted name."""

    name: str


@dataclass(frozen=True)
class Foreign:
    """The name leads to another package."""

    reference: str


Lookup = Found | Absent | Foreign | None
"""None means that it cannot be told."""


class ModuleNames(NamedTuple):
    certain: set[str]
    """Its names and submodules."""
    doubtful: set[str]
    """The further names that it may have."""
    starred: set[str]
    """The certain names that its star imports bring."""
    gathered: set[str]
    """The certain names that it collects at run time from the files below it."""
    has_unknown_stars: bool


class _Starred(NamedTuple):
    """What a module's star imports bring."""

    origins: dict[str, str]
    """The module that each name comes from."""
    is_open: bool
    """There may be more names."""


class Names:
    """The names of one release. `stubbed` is as in coverage.toml."""

    def __init__(self, release: ReleaseCode, stubbed: Mapping[str, Collection[str]]) -> None:
        self.release = release
        self._stubbed = stubbed
        self._starred_by_module: dict[str, _Starred] = {}

    def find(self, reference: str, hops: int = 0) -> Lookup:
        """Follow a reference through submodules and imports, to where it is defined."""
        if not self.release.owns(reference):
            return Foreign(reference)
        module, _, path = reference.partition(":")
        if module not in self.release.modules:
            return self._missing_module(module)

        attributes = path.split(".") if path else []
        while attributes:
            name = attributes.pop(0)
            bindings = self._bindings(module, name)
            if len(bindings) > 1:
                return Found(module, name, None, tuple(attributes))
            if bindings:
                return self._follow(Found(module, name, bindings[0], tuple(attributes)), hops)
            submodule = f"{module}.{name}"
            if submodule not in self.release.modules:
                return None if self._may_have(module, name) else Absent(submodule)
            module = submodule
        return Found(module)

    def of_module(self, module: str) -> ModuleNames:
        """Return all that a module has, or may have."""
        outline = self.release.outline(module)
        starred = self._starred(module)
        certain = set(outline.bindings)
        doubtful = set()
        gathered: set[str] = set()
        if outline.is_lazy:
            doubtful = outline.words | outline.bindings.keys()
            if "_LazyModule" in outline.bindings:  # which takes the module's place, and has what it is told of
                certain &= outline.words
            if "define_import_structure" in outline.bindings:
                gathered.update(self._gathered_names(module))
        for other in self.release.modules:
            parent, _, name = other.rpartition(".")
            if parent == module:
                certain.add(name)
            elif parent in outline.stars and not outline.is_lazy:  # a star brings the submodules that are loaded
                doubtful.add(name)
        certain.update(starred.origins, gathered)
        return ModuleNames(certain, doubtful - certain, set(starred.origins), gathered, starred.is_open)

    def modules_loaded(self, reference: str, hops: int = 0) -> Iterator[str]:
        """Yield the modules that importing `reference` runs directly: its parents, and what a lazy one fetches."""
        module, _, path = reference.partition(":")
        parts = module.split(".")
        for length in range(1, len(parts) + 1):
            parent = ".".join(parts[:length])
            if parent in self.release.modules:
                yield parent
        if module not in self.release.modules or not path or hops > MAX_HOPS:
            return

        name, *attributes = path.split(".")
        bindings = self._bindings(module, name)
        if not bindings and f"{module}.{name}" in self.release.modules:
            following = f"{module}.{name}:"
        elif bindings and isinstance(bindings[0], Alias) and self.release.outline(module).is_lazy:
            following = bindings[0].reference
        else:
            return
        yield from self.modules_loaded(with_attributes(following, attributes), hops + 1)

    def _follow(self, found: Found, hops: int) -> Lookup:
        """Go on to the origin of a name that is imported."""
        if not isinstance(found.binding, Alias):
            return found
        origin = None
        if hops < MAX_HOPS:
            origin = self.find(with_attributes(found.binding.reference, found.attributes), hops + 1)
        if found.attributes or isinstance(origin, Found | Foreign):
            return origin
        # The name itself is there, whatever became of its origin.
        return Found(found.module, found.name)

    def _gathered_names(self, module: str) -> Iterator[str]:
        for inner in self.release.modules:
            if inner.startswith(f"{module}.") and _GATHERED.search(inner):
                yield from self.release.exports(inner) or ()

    def _bindings(self, module: str, name: str) -> list[Binding]:
        """Return what a name may be bound to, leaving out imports of the submodule of that name, and stand-ins."""
        to_itself = (Alias(f"{module}:{name}"), Alias(f"{module}.{name}:"))
        bindings = self.release.outline(module).bindings.get(name, [])
        bindings = [binding for binding in bindings if binding not in to_itself]
        if len(bindings) > 1:
            bindings = [binding for binding in bindings if not _is_stand_in(binding)]
        if bindings or f"{module}.{name}" in self.release.modules:
            return bindings
        origin = self._starred(module).origins.get(name)
        if origin:
            return [Alias(f"{origin}:{name}")]
        return []

    def _starred(self, module: str) -> _Starred:
        if module not in self._starred_by_module:
            self._starred_by_module[module] = _Starred({}, is_open=False)  # star imports may go in circles
            self._starred_by_module[module] = self._read_stars(module)
        return self._starred_by_module[module]

    def _read_stars(self, module: str) -> _Starred:
        outline = self.release.outline(module)
        origins: dict[str, str] = {}
        is_open = False
        stand_ins_first = sorted(outline.stars, key=lambda source: _STAND_IN not in source)  # the last one wins
        for source in stand_ins_first:
            if source not in self.release.modules:
                # A lazy module's star imports are only for type checkers.
                if not self.release.owns(source) and not outline.is_lazy:
                    is_open = True
                continue
            exports = self.release.exports(source)
            if exports is not None:
                origins.update(dict.fromkeys(exports, source))
                continue
            source_outline = self.release.outline(source)
            source_starred = self._starred(source)
            origins.update(source_starred.origins)
            origins.update(dict.fromkeys(source_outline.bindings, source))
            if source_starred.is_open or source_outline.is_open:
                is_open = True
        return _Starred(origins, is_open)

    def _may_have(self, module: str, name: str) -> bool:
        """Return whether the module may get, at run time, a name that its code does not bind."""
        outline = self.release.outline(module)
        if name.startswith("__"):
            return True
        if (outline.is_lazy or outline.is_open) and name in outline.words:
            return True
        if module in self._stubbed and module not in self.release.unreadable:
            return any(name in self.release.strings(library) for library in self._stubbed[module])
        return outline.is_open or self._starred(module).is_open

    def _missing_module(self, module: str) -> Absent | None:
        """Judge a module that has no file. Return its outermost missing part, or None if a parent may serve it."""
        parent, _, name = module.rpartition(".")
        if not parent:
            return Absent(module)
        if parent not in self.release.modules:
            return self._missing_module(parent)
        outline = self.release.outline(parent)
        if outline.is_open and parent not in self._stubbed:
            return None
        if outline.is_lazy and name in outline.words:
            return None
        return Absent(module)


def _is_stand_in(binding: Binding) -> bool:
    return isinstance(binding, Alias) and _STAND_IN in binding.reference
