"""One release's modules, parsed on demand. A file is parsed once, however many releases hold it."""

import ast
import hashlib
import re
import warnings
from collections.abc import Callable
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from msgspec import msgpack
from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ftenv.maintain.mine import outline as _outline
from ftenv.maintain.mine import uses as _uses
from ftenv.maintain.mine.archive import Archive, Published, cached
from ftenv.maintain.mine.outline import Outline
from ftenv.maintain.mine.uses import Use

_UNREADABLE = Outline(is_open=True)
_LINUX = {"os_name": "posix", "sys_platform": "linux", "platform_system": "Linux", "platform_machine": "x86_64"}
_PLATFORMS = [{**_LINUX, "python_version": each, "python_full_version": f"{each}.0"} for each in ("3.9", "3.13")]


class Release:
    def __init__(self, published: Published, tops: tuple[str, ...], cache_folder: Path) -> None:
        self.published, self.tops = published, tops
        self.archive, self._cache = Archive(published, cache_folder), cache_folder
        self.unreadable: set[str] = set()
        """Those of the modules outlined so far that this Python cannot parse."""
        self._strings: dict[str, set[str]] = {}
        self._outlines: dict[str, Outline] = {}
        self._uses: dict[str, dict[str, list[Use]]] = {}

    @cached_property
    def modules(self) -> dict[str, dict[str, str]]:
        """Each module's files by suffix: py, pyi, so. A bare folder has none."""
        found: dict[str, dict[str, str]] = {}
        for path in self.archive.files:
            *folders, leaf = path.split("/")
            stem, suffix = leaf.partition(".")[0], leaf.rpartition(".")[2]
            parts = folders if stem == "__init__" else [*folders, stem]
            if parts and parts[0] in self.tops:
                for end in range(1, len(parts)):
                    found.setdefault(".".join(parts[:end]), {})
                found.setdefault(".".join(parts), {})[suffix] = path
        return found

    @cached_property
    def declared(self) -> dict[str, SpecifierSet]:
        """What it requires on Linux, without extras, whatever the Python."""
        paths = self.archive.files
        text = {path.rpartition("/")[2]: path for path in paths if not path.endswith((".py", ".pyi", ".so"))}
        if "requires.txt" in text:
            lines = self.archive.read(text["requires.txt"]).decode().partition("\n[")[0].splitlines()
        else:
            metadata, _ = parse_email(self.archive.read(text.get("METADATA", "PKG-INFO")))
            lines = [line for line in metadata.get("requires_dist", []) if not re.search(r";.*\bextra\b", line)]
        found: dict[str, SpecifierSet] = {}
        for line in lines:
            try:
                requirement = Requirement(line)
            except InvalidRequirement:
                continue
            if requirement.marker is None or all(map(requirement.marker.evaluate, _PLATFORMS)):
                name = canonicalize_name(requirement.name)
                found[name] = found.get(name, SpecifierSet()) & requirement.specifier
        return found

    def outline(self, module: str) -> Outline:
        """A module's source and its stub, together."""
        if module not in self._outlines:
            files = self.modules[module]
            result = Outline(is_open=bool(files) and "py" not in files)
            for path in (files[suffix] for suffix in ("py", "pyi") if suffix in files):
                part: Outline = self._parsed(_outline_of, module, path, Outline)
                result.is_open |= part == _UNREADABLE
                result.bindings = part.bindings | result.bindings
                result.stars += part.stars
                result.words |= part.words
                if part == _UNREADABLE:
                    self.unreadable.add(module)
                elif path.endswith(".py"):
                    result.is_lazy, result.is_open = part.is_lazy, part.is_open
            self._outlines[module] = result
        return self._outlines[module]

    def uses(self, module: str) -> dict[str, list[Use]]:
        if module not in self._uses:
            path = self.modules[module].get("py")
            self._uses[module] = self._parsed(_uses_of, module, path, dict[str, list[Use]]) if path else {}
        return self._uses[module]

    def exports(self, module: str) -> list[str] | None:
        path = self.modules[module].get("py")
        return self._parsed(_exports_of, module, path, list[str] | None) if path else None

    def strings(self, library: str) -> set[str]:
        """The words that end a C string in a compiled file."""
        if library not in self._strings:
            is_there = library in self.archive.files
            self._strings[library] = self._parsed(_strings_of, "library", library, set[str]) if is_there else set()
        return self._strings[library]

    def _parsed(self, read: Callable[[bytes, str, str], object], module: str, path: str, schema: Any) -> Any:
        package = module if "/__init__." in path else module.rpartition(".")[0]
        saved = self._cache / f"parsed-{_readers()}" / read.__name__ / f"{module}-{self.archive.files[path]}"
        data = cached(saved, lambda: msgpack.encode(read(self.archive.read(path), module, package)))
        return msgpack.decode(data, type=schema)


@cache
def _readers() -> str:
    """A change to the readers makes their earlier answers stale."""
    sources = b"".join(Path(str(each.__file__)).read_bytes() for each in (_outline, _uses))
    return hashlib.sha256(sources).hexdigest()[:12]


@lru_cache(4)
def parse(source: bytes) -> ast.Module | None:
    with warnings.catch_warnings(action="ignore"):  # about escapes in the package's own strings
        try:
            return ast.parse(source)
        except SyntaxError:  # a template, or syntax newer than this Python
            return None


def _outline_of(source: bytes, _module: str, package: str) -> Outline:
    tree = parse(source)
    return _outline.outline(tree, source.decode(errors="replace"), package) if tree else _UNREADABLE


def _uses_of(source: bytes, module: str, package: str) -> dict[str, list[Use]]:
    tree = parse(source)
    return _uses.uses(tree, module, package) if tree else {}


def _exports_of(source: bytes, _module: str, _package: str) -> list[str] | None:
    return _outline.exports(source)


def _strings_of(library: bytes, _module: str, _package: str) -> set[str]:
    return {word.decode() for word in re.findall(rb"(?<=[\0.])[a-z]\w{1,40}(?=\0)", library)}
