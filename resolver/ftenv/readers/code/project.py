"""A project's modules: the files that were named, and the local ones that they import."""

import os
import sys
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.core.finding import NotChecked
from ftenv.readers.code.files import SourceFile, files_under, is_file, parse_source, read_source, too_deeply_nested
from ftenv.readers.code.scopes import CodeScope, Import, read_scopes

_SEARCH_DEPTH = 4
_PACKAGE_FILE = "__init__.py"


class Project:
    """A local module is known by its *stem*: its absolute path without `.py`, or its package's folder."""

    def __init__(self, root: Path, libraries: Collection[str]) -> None:
        """`libraries` are the top modules of known packages, which only a file beside the program can hide."""
        self.root = absolute(root)
        self.modules: dict[Path, CodeScope] = {}
        """By absolute path."""
        self.scopes: list[CodeScope] = []
        """Every module, class and function."""
        self.unread: list[NotChecked] = []
        self._direct_imports: dict[CodeScope, set[CodeScope]] = {}
        self._libraries = libraries
        self._tried: set[Path] = set()
        self._written: dict[Path, tuple[str, str]] = {}
        self._stems: dict[tuple[CodeScope, str, int], Path | None] = {}
        self._tops: dict[tuple[Path, str], Path | None] = {}
        self._files_run: dict[tuple[Path, str], list[Path]] = {}
        self._files: dict[Path, Path | None] = {}
        self._changes_its_path = False

    def label(self, path: Path) -> str:
        return label_in(self.root, path)

    def load(self, path: Path) -> CodeScope | None:
        """Read a file and all that it imports. One that cannot be parsed is listed in `unread`."""
        path = absolute(path)
        pending = [path]
        while pending:
            file = pending.pop()
            if file in self._tried:
                continue
            self._tried.add(file)
            if module := self._read(file):
                self.modules[file] = module
                self.scopes += module.with_descendants()
                pending += self._files_imported(module)
        return self.modules.get(path)

    def exists(self, path: Path) -> bool:
        """Return whether the file is there, or a notebook writes it."""
        return absolute(path) in self._written or is_file(path)

    def find(self, name: str, beside: Path) -> Path | None:
        """Return the file that a path in the code means. It starts from the root, or from near the code."""
        for folder in (self.root, beside, beside.parent):
            if "\0" not in name and self.exists(folder / name):
                return absolute(folder / name)
        return None

    def stem(self, imported: Import, module: CodeScope) -> Path | None:
        """Return the stem of an import's module, or None if it is not the project's own."""
        key = (module, imported.module, imported.level)
        if key not in self._stems:
            self._stems[key] = self._find_stem(imported, module.source.path.parent)
        return self._stems[key]

    def _find_stem(self, imported: Import, folder: Path) -> Path | None:
        parts = imported.module.split(".") if imported.module else []
        if imported.level:
            for _ in range(imported.level - 1):
                folder = folder.parent
            return folder.joinpath(*parts)
        if (folder, parts[0]) not in self._tops:
            self._tops[folder, parts[0]] = self._find_top(parts[0], folder)
        top = self._tops[folder, parts[0]]
        return top.joinpath(*parts[1:]) if top else None

    def module_at(self, stem: Path) -> CodeScope | None:
        file = self._file_of(stem)
        return self.modules.get(file) if file else None

    def modules_run_by(self, imported: Import, module: CodeScope) -> list[CodeScope]:
        """Return the local modules that an import runs."""
        return [self.modules[file] for file in self._files_run_by(imported, module) if file in self.modules]

    def imports_of(self, module: CodeScope) -> set[CodeScope]:
        """Return the local modules that `module` imports, directly or not."""
        found: set[CodeScope] = set()
        pending = [module]
        while pending:
            new = self.direct_imports_of(pending.pop()) - found
            found |= new
            pending += new
        return found - {module}

    def direct_imports_of(self, module: CodeScope) -> set[CodeScope]:
        if module not in self._direct_imports:
            files = self._files_imported(module)
            self._direct_imports[module] = {self.modules[file] for file in files if file in self.modules}
        return self._direct_imports[module]

    @cached_property
    def nearby_files(self) -> list[Path]:
        """The files near the root. It may be a home folder, so they are only searched as far as is quick."""
        found = []
        try:
            for path in files_under(self.root, depth=_SEARCH_DEPTH):
                found.append(path)
        except InputError as error:
            self.unread.append(NotChecked("launch scripts", str(error)))
        return found

    def _read(self, path: Path) -> CodeScope | None:
        label = self.label(path)
        try:
            source = self._parse(path, label)
            module = read_scopes(source)
        except InputError as error:
            self.unread.append(NotChecked(label, str(error).replace(str(path), label)))
            return None
        except RecursionError:
            self.unread.append(NotChecked(label, str(too_deeply_nested(label))))
            return None
        self.unread += source.unparsed
        for name, text in source.written.items():
            self._written[absolute(path.parent / name)] = (text, f"{name} (written by {label})")
        if "sys.path" in source.text:
            self._changes_its_path = True
        return module

    def _parse(self, path: Path, label: str) -> SourceFile:
        if path in self._written:
            text, label = self._written[path]
            return parse_source(text, path, label)
        return read_source(path, label)

    def _files_imported(self, module: CodeScope) -> Iterator[Path]:
        for scope in module.with_descendants():
            for imported, _ in scope.imports:
                yield from self._files_run_by(imported, module)

    def _files_run_by(self, imported: Import, module: CodeScope) -> list[Path]:
        stem = self.stem(imported, module)
        if stem is None:
            return []
        if (stem, imported.name) not in self._files_run:
            packages = stem.parents[: imported.module.count(".")]
            files = map(self._file_of, (*packages, stem, stem / imported.name))
            self._files_run[stem, imported.name] = [file for file in files if file]
        return self._files_run[stem, imported.name]

    def _file_of(self, stem: Path) -> Path | None:
        if stem not in self._files:
            candidates = (stem / _PACKAGE_FILE, Path(f"{stem}.py"))
            self._files[stem] = next(filter(self.exists, candidates), None)
        return self._files[stem]

    def _find_top(self, name: str, folder: Path) -> Path | None:
        """Look for a top module wherever the project may be run or installed from."""
        if name in sys.stdlib_module_names:
            return None
        program_folder = folder
        while is_file(program_folder / _PACKAGE_FILE) and program_folder != program_folder.parent:
            program_folder = program_folder.parent
        if name in self._libraries:
            return program_folder / name if self._file_of(program_folder / name) else None

        above = [parent for parent in folder.parents if parent.is_relative_to(self.root)]
        stems = [place / name for place in (folder, program_folder, *above, self.root / "src")]
        for stem in stems:
            if self._file_of(stem):
                return stem
        for stem in stems:  # a package needs no __init__.py
            if os.path.isdir(stem):  # noqa: PTH112
                return stem
        return self._find_anywhere(name) if self._changes_its_path else None

    def _find_anywhere(self, name: str) -> Path | None:
        for path in self.nearby_files:
            if path.name == f"{name}.py":
                return path.with_suffix("")
            if path.name == _PACKAGE_FILE and path.parent.name == name:
                return path.parent
        return None


def label_in(root: Path, path: Path) -> str:
    """Return a name for the file that is the same in any clone."""
    path = absolute(path)
    if path.is_relative_to(root):
        return path.relative_to(root).as_posix()
    return path.name


def absolute(path: Path) -> Path:
    """Return the path without `..`. A link is not followed, so that the file keeps its name."""
    return Path(os.path.abspath(path))  # noqa: PTH100
