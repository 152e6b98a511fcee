"""Where a project's files are: which one an import means, and which one a path in the code does."""

import os
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.readers.code.files import entries_of, files_under, is_file
from ftenv.readers.code.scopes import Import

_SEARCH_DEPTH = 4
_PACKAGE_FILE = "__init__.py"


class ProjectLayout:
    """A local module is known by its *stem*: its absolute path without `.py`, or its package's folder."""

    def __init__(self, root: Path, libraries: Collection[str], known_modules: Collection[str]) -> None:
        """Only a file beside the program hides one of the `libraries`, and no bare folder any of `known_modules`."""
        self.root = absolute(root)
        self.written: set[Path] = set()
        """The files that a notebook writes as it runs."""
        self.changes_its_path = False
        """Whether some file has changed `sys.path`, so that a module may be anywhere."""
        self._libraries = libraries
        self._known_modules = known_modules
        self._stems: dict[tuple[Path, str, int], Path | None] = {}
        self._files: dict[Path, Path | None] = {}
        self._files_run: dict[tuple[Path, str], list[Path]] = {}
        self._search_paths: dict[Path, list[Path]] = {}
        self._listings: dict[Path, set[str]] = {}

    def find(self, name: str, beside: Path) -> Path | None:
        """Return the file that a path in the code means. It starts from the root, or from near the code."""
        for folder in (self.root, beside, beside.parent):
            if "\0" not in name and self._exists(absolute(folder / name)):
                return absolute(folder / name)
        return None

    def stem(self, imported: Import, folder: Path) -> Path | None:
        """Return the stem of what a file in `folder` imports, or None if that is not the project's own."""
        key = (folder, imported.module, imported.level)
        if key not in self._stems:
            self._stems[key] = self._find_stem(imported, folder)
        return self._stems[key]

    def file_of(self, stem: Path) -> Path | None:
        if stem not in self._files:
            candidates = (stem / _PACKAGE_FILE, Path(f"{stem}.py"))
            self._files[stem] = next(filter(self._exists, candidates), None)
        return self._files[stem]

    def files_run_by(self, imported: Import, folder: Path) -> list[Path]:
        stem = self.stem(imported, folder)
        if stem is None:
            return []
        if (stem, imported.name) not in self._files_run:
            packages = stem.parents[: imported.module.count(".")]
            files = map(self.file_of, (*packages, stem, stem / imported.name))
            self._files_run[stem, imported.name] = [file for file in files if file]
        return self._files_run[stem, imported.name]

    @cached_property
    def nearby_files(self) -> list[Path]:
        """The files near the root. It may be a home folder, so they are only searched as far as is quick."""
        found = []
        with suppress(InputError):
            for path in files_under(self.root, depth=_SEARCH_DEPTH):
                found.append(path)
        return found

    def _exists(self, path: Path) -> bool:
        return path in self.written or is_file(path)

    def _find_stem(self, imported: Import, folder: Path) -> Path | None:
        parts = imported.module.split(".") if imported.module else []
        if imported.level:
            for _ in range(imported.level - 1):
                folder = folder.parent
            return folder.joinpath(*parts)
        top = self._find_top(parts[0], folder)
        return top.joinpath(*parts[1:]) if top else None

    def _find_top(self, name: str, folder: Path) -> Path | None:
        """Look for a top module wherever the project may be run or installed from."""
        if name in sys.stdlib_module_names:
            return None
        search_path = self._search_path(folder)
        searched = search_path[:1] if name in self._libraries else [folder, *search_path]
        places = [place for place in searched if self._holds(place, name)]
        for place in places:
            if self.file_of(place / name):
                return place / name
        if name in self._known_modules:
            return None
        for place in places:
            if (place / name).is_dir():  # a package needs no __init__.py
                return place / name
        return self._nearby_stems.get(name) if self.changes_its_path else None

    def _search_path(self, folder: Path) -> list[Path]:
        """Return the first folder from here up that is no package, and then the other places where imports start."""
        if folder not in self._search_paths:
            program_folder = folder
            while is_file(program_folder / _PACKAGE_FILE) and program_folder != program_folder.parent:
                program_folder = program_folder.parent
            above = [parent for parent in folder.parents if parent.is_relative_to(self.root)]
            self._search_paths[folder] = [program_folder, *above, self.root / "src"]
        return self._search_paths[folder]

    def _holds(self, folder: Path, name: str) -> bool:
        if folder not in self._listings:
            self._listings[folder] = {entry.name.removesuffix(".py") for entry in entries_of(folder)}
        if name in self._listings[folder]:
            return True
        return any(path.is_relative_to(folder / name) or path == folder / f"{name}.py" for path in self.written)

    @cached_property
    def _nearby_stems(self) -> dict[str, Path]:
        stems: dict[str, Path] = {}
        for path in self.nearby_files:
            if path.suffix == ".py":
                stem = path.parent if path.name == _PACKAGE_FILE else path.with_suffix("")
                stems.setdefault(stem.name, stem)
        return stems


class PackageLayout(ProjectLayout):
    """An installed package's files. What lies beside them is other packages'."""

    def __init__(self, tops: Sequence[Path]) -> None:
        """`tops` are the folders or files of its top modules."""
        super().__init__(tops[0].parent, (), ())
        self._tops = {top.stem: top.with_suffix("") for top in tops}

    def _find_top(self, name: str, folder: Path) -> Path | None:
        return self._tops.get(name)


def label_in(root: Path, path: Path) -> str:
    """Return a name for the file that is the same in any clone."""
    path = absolute(path)
    if path.is_relative_to(root):
        return path.relative_to(root).as_posix()
    return path.name


def absolute(path: Path) -> Path:
    """Return the path without `..`. A link is not followed, so that the file keeps its name."""
    return Path(os.path.abspath(path))  # noqa: PTH100
