"""Looking a name up in a release, as a linker would. What cannot be read is unknown, never missing."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from ftenv.maintain.mine.outline import Alias, Binding, Class, Function
from ftenv.maintain.mine.release import Release

_MAX_HOPS = 12
TRANSPARENT = re.compile(r"(\w+\.)*(staticmethod|classmethod|contextmanager|dataclass|no_grad|lru_cache|cache)\b")
# transformers reads these modules' `__all__` at run time, even where its imports for type checkers forget one.
_GATHERED = re.compile(r"\.models\.[\w.]+\.(?!modular_|convert_)\w+$")
_EMPTY_BASES = ("object", "ABC", "abc.ABC", "Generic", "typing.Generic")


@dataclass(frozen=True)
class Found:
    module: str
    name: str = ""
    """Empty for the module itself."""
    binding: Binding | None = None
    """None where it is a module, or could be one of several things."""
    rest: tuple[str, ...] = ()
    """The attributes that were asked of it."""


@dataclass(frozen=True)
class Absent:
    name: str


@dataclass(frozen=True)
class Foreign:
    """Another package's."""

    reference: str


Answer = Found | Absent | Foreign | None


def joined(reference: str, rest: Collection[str]) -> str:
    return f"{reference}{'.' * bool(rest and not reference.endswith(':'))}{'.'.join(rest)}"


class Names:
    def __init__(self, release: Release, stubbed: Mapping[str, Collection[str]]) -> None:
        self.release, self._stubbed = release, stubbed
        self._starred: dict[str, tuple[dict[str, str], bool]] = {}

    def find(self, reference: str, hops: int = 0) -> Answer:
        module, _, attributes = reference.partition(":")
        if module.partition(".")[0] not in self.release.tops:
            return Foreign(reference)
        if module not in self.release.modules:
            return self._absent_module(module)
        rest = attributes.split(".") if attributes else []
        while rest:
            name, *rest = rest
            bindings = self._bindings(module, name)
            if len(bindings) == 1 and isinstance(bindings[0], Alias):
                answer = self.find(joined(bindings[0].reference, rest), hops + 1) if hops < _MAX_HOPS else None
                # The name itself is there, whatever became of its origin.
                return answer if rest or isinstance(answer, Found | Foreign) else Found(module, name)
            if bindings:
                return Found(module, name, bindings[0] if len(bindings) == 1 else None, tuple(rest))
            if f"{module}.{name}" not in self.release.modules:
                return None if self._may_have(module, name) else Absent(f"{module}.{name}")
            module = f"{module}.{name}"
        return Found(module)

    def listed(self, module: str) -> tuple[set[str], set[str], bool]:
        """A module's names and submodules, the further names that it may have, and whether it may have any."""
        outline, (starred, has_open_star) = self.release.outline(module), self._stars(module)
        modules = self.release.modules
        having = set(outline.bindings)
        if outline.is_lazy and "_LazyModule" in having:  # which takes the module's place, and has what it is told of
            having &= outline.words
        if outline.is_lazy and "define_import_structure" in outline.bindings:
            gathered = (each for each in modules if each.startswith(f"{module}.") and _GATHERED.search(each))
            having.update(name for each in gathered for name in self.release.exports(each) or ())
        doubtful = outline.words | outline.bindings.keys() if outline.is_lazy else set()
        for parent, _, name in (each.rpartition(".") for each in modules):
            if parent == module:
                having.add(name)
            elif parent in outline.stars and not outline.is_lazy:  # a star brings the submodules that are loaded
                doubtful.add(name)
        having.update(starred)
        return having, doubtful - having, outline.is_open or has_open_star

    def modules_loaded(self, reference: str, hops: int = 0) -> Iterator[str]:
        """The modules that importing `reference` runs directly: its parents, and what a lazy one fetches."""
        module, _, attributes = reference.partition(":")
        parts = module.split(".")
        yield from filter(self.release.modules.__contains__, (".".join(parts[: end + 1]) for end in range(len(parts))))
        if module not in self.release.modules or not attributes or hops > _MAX_HOPS:
            return
        name, *rest = attributes.split(".")
        bindings = self._bindings(module, name)
        if not bindings and f"{module}.{name}" in self.release.modules:
            yield from self.modules_loaded(joined(f"{module}.{name}:", rest), hops + 1)
        elif bindings and isinstance(bindings[0], Alias) and self.release.outline(module).is_lazy:
            yield from self.modules_loaded(joined(bindings[0].reference, rest), hops + 1)

    def method(self, owner: Found, name: str, *, inherited: bool = False) -> tuple[Found, Function] | Foreign | None:
        """The class that defines a method, and the method. None if it is not there or cannot be told."""
        for each in list(self.lineage(owner))[inherited:]:
            if isinstance(each, Foreign):
                return Foreign(joined(each.reference, [name]))
            if each is None or not isinstance(each.binding, Class):
                return None
            if name in each.binding.methods:
                return each, each.binding.methods[name]
        return None

    def lineage(self, owner: Found, hops: int = 0) -> Iterator[Found | Foreign | None]:
        """A class and its ancestors, depth first. None stands for one that cannot be read."""
        yield owner
        for base in owner.binding.bases if isinstance(owner.binding, Class) else ():
            if base not in _EMPTY_BASES:
                parent = self.find(f"{owner.module}:{base}") if hops < _MAX_HOPS else None
                if isinstance(parent, Found) and isinstance(parent.binding, Class) and not parent.rest:
                    yield from self.lineage(parent, hops + 1)
                else:
                    yield parent if isinstance(parent, Foreign) else None

    def takes(self, callee: Found, keyword: str) -> bool | None:
        binding = callee.binding
        if isinstance(binding, Function) and not callee.rest:
            return self._function_takes(callee.module, binding, keyword)
        if not isinstance(binding, Class) or len(callee.rest) > 1:
            return None
        name = callee.rest[0] if callee.rest else "__init__"
        if name == "__init__":
            is_plain = name in binding.methods or all(map(TRANSPARENT.match, binding.decorators))
            if not is_plain or "__new__" in binding.methods:
                return None
            if name not in binding.methods and any("dataclass" in each for each in binding.decorators):
                classes = [each.binding if isinstance(each, Found) else None for each in self.lineage(callee)]
                has = any(isinstance(each, Class) and keyword in each.fields for each in classes)
                return has or (None if None in classes else False)
        method = self.method(callee, name)
        return self._function_takes(method[0].module, method[1], keyword) if isinstance(method, tuple) else None

    def _function_takes(self, module: str, function: Function, keyword: str) -> bool | None:
        if function.takes_any or keyword in function.keywords:
            return True
        # A decorator may take a keyword itself, as those that rename an old one do.
        for decorator in function.decorators:
            if not TRANSPARENT.match(decorator):
                home = self.find(f"{module}:{decorator.partition('(')[0]}")
                if not isinstance(home, Found) or keyword in decorator:
                    return None
                if keyword in self.release.outline(home.module).words:
                    return None
        return False

    def _bindings(self, module: str, name: str) -> list[Binding]:
        """Without those that only name a submodule, or stand in for it when a back end is missing."""
        itself = (f"{module}:{name}", f"{module}.{name}:")
        found = self.release.outline(module).bindings.get(name, [])
        found = [each for each in found if not (isinstance(each, Alias) and each.reference in itself)]
        if len(found) > 1:
            found = [each for each in found if not (isinstance(each, Alias) and ".dummy_" in each.reference)]
        if found or f"{module}.{name}" in self.release.modules:
            return found
        origin = self._stars(module)[0].get(name)
        return [Alias(f"{origin}:{name}")] if origin else []

    def _stars(self, module: str) -> tuple[dict[str, str], bool]:
        """The module that each starred name comes from, and whether there may be more."""
        if module not in self._starred:
            self._starred[module] = {}, False  # star imports may go in circles
            origins: dict[str, str] = {}
            is_open = False
            for source in sorted(self.release.outline(module).stars, key=lambda each: ".dummy_" not in each):
                if source not in self.release.modules:
                    # A lazy module's star imports are only for type checkers.
                    is_foreign = source.partition(".")[0] not in self.release.tops
                    is_open |= is_foreign and not self.release.outline(module).is_lazy
                elif (listed := self.release.exports(source)) is not None:
                    origins |= dict.fromkeys(listed, source)
                else:
                    outline, (inner, inner_open) = self.release.outline(source), self._stars(source)
                    origins |= inner | dict.fromkeys(outline.bindings, source)
                    is_open |= inner_open or outline.is_open
            self._starred[module] = origins, is_open
        return self._starred[module]

    def _may_have(self, module: str, name: str) -> bool:
        outline = self.release.outline(module)
        if name.startswith("__") or ((outline.is_lazy or outline.is_open) and name in outline.words):
            return True
        if module in self._stubbed and module not in self.release.unreadable:
            return any(name in self.release.strings(library) for library in self._stubbed[module])
        return outline.is_open or self._stars(module)[1]

    def _absent_module(self, module: str) -> Absent | None:
        parent, _, name = module.rpartition(".")
        if not parent:
            return Absent(module)
        if parent not in self.release.modules:
            return self._absent_module(parent)
        outline = self.release.outline(parent)
        may_alias = (outline.is_open and parent not in self._stubbed) or (outline.is_lazy and name in outline.words)
        return None if may_alias else Absent(module)
