"""One release's modules, parsed on demand. A file is parsed once, however many releases hold it."""

import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import msgpack
from packaging.markers import Marker
from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ftenv.maintain.mine.archive import Archive, Published
from ftenv.maintain.mine.cache import cached, code_digest
from ftenv.maintain.mine.flow import guards_after
from ftenv.maintain.mine.outline import Outline, read_exports, read_outline
from ftenv.maintain.mine.references import top_module_of, with_attributes
from ftenv.maintain.mine.syntax import parse, statements
from ftenv.maintain.mine.uses import Use, read_uses

# One function from each module whose code decides what is cached of a file.
_READERS = (read_outline, read_uses, guards_after, statements, with_attributes)
_UNREADABLE = Outline(is_open=True)
_UNDER_AN_EXTRA = re.compile(r";.*\bextra\b")
_END_OF_C_STRING = re.compile(rb"(?<=[\0.])[a-z]\w{1,40}(?=\0)")
_LINUX = {"os_name": "posix", "sys_platform": "linux", "platform_system": "Linux", "platform_machine": "x86_64"}
_OLD_AND_NEW_PYTHON = (
    {**_LINUX, "python_version": "3.9", "python_full_version": "3.9.0"},
    {**_LINUX, "python_version": "3.13", "python_full_version": "3.13.0"},
)


class _File(NamedTuple):
    content: bytes
    module: str
    package: str
    """What its relative imports start from."""
    checkers: tuple[str, ...]


class ReleaseCode:
    """The code and the declared requirements of one release."""

    def __init__(
        self, published: Published, top_modules: tuple[str, ...], cache: Path, checkers: tuple[str, ...] = ()
    ) -> None:
        self.top_modules = top_modules
        self.archive = Archive(published, cache)
        self.unreadable: set[str] = set()
        """Those of the modules outlined so far that this Python cannot parse."""
        self._cache = cache
        self._checkers = checkers
        self._strings: dict[str, set[str]] = {}
        self._outlines: dict[str, Outline] = {}
        self._uses: dict[str, dict[str, list[Use]]] = {}

    def owns(self, reference: str) -> bool:
        """Return whether a reference or a module lies in this package, whether or not it exists."""
        return top_module_of(reference) in self.top_modules

    @cached_property
    def modules(self) -> dict[str, dict[str, str]]:
        """Each module's files by suffix: py, pyi, so. A bare folder has none."""
        modules: dict[str, dict[str, str]] = {}
        for path in self.archive.files:
            *folders, filename = path.split("/")
            stem = filename.partition(".")[0]
            suffix = filename.rpartition(".")[2]
            parts = folders if stem == "__init__" else [*folders, stem]
            if not parts or parts[0] not in self.top_modules:
                continue
            for length in range(1, len(parts) + 1):
                modules.setdefault(".".join(parts[:length]), {})
            modules[".".join(parts)][suffix] = path
        return modules

    @cached_property
    def declared(self) -> dict[str, SpecifierSet]:
        """What it requires on Linux, without extras, whatever the Python."""
        declared: dict[str, SpecifierSet] = {}
        for line in self._requirement_lines():
            try:
                requirement = Requirement(line)
            except InvalidRequirement:
                continue
            if requirement.marker is None or always_holds(requirement.marker):
                name = canonicalize_name(requirement.name)
                declared[name] = declared.get(name, SpecifierSet()) & requirement.specifier
        return declared

    def outline(self, module: str) -> Outline:
        """Return what a module defines, in its source and its stub together."""
        if module not in self._outlines:
            self._outlines[module] = self._merge_outlines(module)
        return self._outlines[module]

    def uses(self, module: str) -> dict[str, list[Use]]:
        """Return what each scope of a module uses."""
        path = self.modules[module].get("py")
        if not path:
            return {}
        if module not in self._uses:
            self._uses[module] = self._read(_uses_of, module, path, dict[str, list[Use]])
        return self._uses[module]

    def exports(self, module: str) -> list[str] | None:
        """Return a module's `__all__`, if it is a plain list."""
        path = self.modules[module].get("py")
        if not path:
            return None
        exports: list[str] | None = self._read(_exports_of, module, path, list[str] | None)
        return exports

    def strings(self, library: str) -> set[str]:
        """Return the words that end a C string in a compiled file."""
        if library not in self.archive.files:
            return set()
        if library not in self._strings:
            self._strings[library] = self._read(_strings_of, "library", library, set[str])
        return self._strings[library]

    def _requirement_lines(self) -> list[str]:
        """Return the requirements that are under no extra."""
        metadata_paths = {}
        for path in self.archive.files:
            if not path.endswith((".py", ".pyi", ".so")):
                filename = path.rpartition("/")[2]
                metadata_paths[filename] = path
        if "requires.txt" in metadata_paths:
            text = self.archive.read(metadata_paths["requires.txt"]).decode()
            before_any_section = text.partition("\n[")[0]
            return before_any_section.splitlines()
        metadata, _ = parse_email(self.archive.read(metadata_paths.get("METADATA", "PKG-INFO")))
        return [line for line in metadata.get("requires_dist", []) if not _UNDER_AN_EXTRA.search(line)]

    def _merge_outlines(self, module: str) -> Outline:
        files = self.modules[module]
        is_compiled = bool(files) and "py" not in files
        merged = Outline(is_open=is_compiled)
        for suffix in ("py", "pyi"):
            if suffix not in files:
                continue
            part: Outline = self._read(_outline_of, module, files[suffix], Outline)
            if part == _UNREADABLE:
                self.unreadable.add(module)
                merged.is_open = True
                continue
            merged.bindings = part.bindings | merged.bindings  # the source wins over the stub
            merged.stars += part.stars
            merged.words |= part.words
            if suffix == "py":
                merged.is_lazy = part.is_lazy
                merged.is_open = part.is_open
        return merged

    def _read(self, reader: Callable[[_File], object], module: str, path: str, schema: Any) -> Any:
        """Return what `reader` makes of a file. The answer is cached by the file's content."""

        def read_anew() -> bytes:
            package = module if "/__init__." in path else module.rpartition(".")[0]
            file = _File(self.archive.read(path), module, package, self._checkers)
            return msgpack.encode(reader(file))

        folder = self._cache / f"parsed-{code_digest(*_READERS)}" / "-".join([reader.__name__, *self._checkers])
        data = cached(folder / f"{module}-{self.archive.files[path]}", read_anew)
        return msgpack.decode(data, type=schema)


def always_holds(marker: Marker) -> bool:
    """Return whether the marker holds on Linux, whatever the Python."""
    return all(marker.evaluate(platform) for platform in _OLD_AND_NEW_PYTHON)


def _outline_of(file: _File) -> Outline:
    tree = parse(file.content)
    if tree is None:
        return _UNREADABLE
    return read_outline(tree, file.content.decode(errors="replace"), file.package)


def _uses_of(file: _File) -> dict[str, list[Use]]:
    tree = parse(file.content)
    if tree is None:
        return {}
    return read_uses(tree, file.module, file.package, file.checkers)


def _exports_of(file: _File) -> list[str] | None:
    return read_exports(file.content)


def _strings_of(file: _File) -> set[str]:
    return {word.decode() for word in _END_OF_C_STRING.findall(file.content)}
