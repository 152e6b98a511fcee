"""A project's modules: the files that were named, and the local ones that they import."""

import re
from collections import deque
from collections.abc import Collection, Iterator
from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.core.files import read_limited
from ftenv.core.finding import NotChecked
from ftenv.readers.code.files import MAX_KB, SourceFile, parse_source, read_source, too_deeply_nested
from ftenv.readers.code.layout import ProjectLayout, absolute, label_in
from ftenv.readers.code.scopes import CodeScope, Import, read_scopes

MAX_KB_WITHOUT_LIBRARIES = 1024
_IMPORT_LINE = re.compile(r"^[ \t]*(?:from|import)[ \t][^\n(]*(?:\([^)]*)?", re.MULTILINE)
_WORD = re.compile(r"\w+")


class Project:
    def __init__(self, layout: ProjectLayout, libraries: Collection[str]) -> None:
        """`libraries` are the top modules whose use is checked."""
        self.layout = layout
        self.modules: dict[Path, CodeScope] = {}
        """By absolute path."""
        self.scopes: list[CodeScope] = []
        """Every module, class and function."""
        self.unread: list[NotChecked] = []
        self.passed_over: set[Path] = set()
        """The imported modules that were not worth the time."""
        self._libraries = libraries
        self._tried: set[Path] = set()
        self._written: dict[Path, tuple[str, str]] = {}
        """The text and the label of each file that a notebook writes."""
        self._words: dict[Path, set[str]] = {}
        self._direct_imports: dict[CodeScope, set[CodeScope]] = {}
        self._other_bytes = 0

    def label(self, path: Path) -> str:
        return label_in(self.layout.root, path)

    def load(self, path: Path) -> CodeScope | None:
        """Read a file and what it imports. One that cannot be parsed is listed in `unread`."""
        path = absolute(path)
        self.passed_over.discard(path)
        pending = deque([path])
        while pending:
            file = pending.popleft()
            if file in self._tried or file in self.passed_over:
                continue
            if file != path and not self.is_worth_reading(file):
                self.passed_over.add(file)
                continue
            self._tried.add(file)
            if module := self._read(file):
                self.modules[file] = module
                self.scopes += module.with_descendants()
                pending += self._files_imported(module)
        return self.modules.get(path)

    def imported_words(self, path: Path) -> set[str]:
        """Return the words in a script's import lines. That takes far less time than parsing it."""
        if path not in self._words:
            try:
                text = read_limited(path, MAX_KB)
            except InputError as error:
                self.note_unread(path, error)
                text = ""
            self._words[path] = set(_WORD.findall(" ".join(_IMPORT_LINE.findall(text))))
        return self._words[path]

    def note_unread(self, path: Path, error: Exception) -> None:
        label = self.label(path)
        self.unread.append(NotChecked(label, str(error).replace(str(path), label)))

    def is_worth_reading(self, path: Path) -> bool:
        """A module that imports no library matters little, so in a large project only the first of them are read."""
        if path in self._tried or path in self._written or not self.imported_words(path).isdisjoint(self._libraries):
            return True
        if self._other_bytes > MAX_KB_WITHOUT_LIBRARIES * 1024:
            return False
        self._other_bytes += path.stat().st_size
        return True

    def stem(self, imported: Import, module: CodeScope) -> Path | None:
        return self.layout.stem(imported, module.source.folder)

    def module_at(self, stem: Path) -> CodeScope | None:
        file = self.layout.file_of(stem)
        return self.modules.get(file) if file else None

    def modules_run_by(self, imported: Import, module: CodeScope) -> list[CodeScope]:
        """Return the local modules that an import runs."""
        files = self.layout.files_run_by(imported, module.source.folder)
        return [self.modules[file] for file in files if file in self.modules]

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

    def _read(self, path: Path) -> CodeScope | None:
        label = self.label(path)
        try:
            source = self._parse(path, label)
            module = read_scopes(source)
        except InputError as error:
            self.note_unread(path, error)
            return None
        except RecursionError:
            self.note_unread(path, too_deeply_nested(label))
            return None
        self.unread += source.unparsed
        for name, text in source.written.items():
            written = absolute(path.parent / name)
            self._written[written] = (text, f"{name} (written by {label})")
            self.layout.written.add(written)
        if "sys.path" in source.text:
            self.layout.changes_its_path = True
        return module

    def _parse(self, path: Path, label: str) -> SourceFile:
        if path in self._written:
            text, label = self._written[path]
            return parse_source(text, path, label)
        return read_source(path, label)

    def _files_imported(self, module: CodeScope) -> Iterator[Path]:
        for scope in module.with_descendants():
            for imported, _ in scope.imports:
                yield from self.layout.files_run_by(imported, module.source.folder)
