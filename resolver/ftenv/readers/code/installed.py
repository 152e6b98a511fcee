"""Reading an installed package's source into what it uses of other packages."""

import re
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ftenv.database.database import Database
from ftenv.database.frames.failures import NameTables
from ftenv.readers.code.files import files_under
from ftenv.readers.code.guards import Guards, Odds
from ftenv.readers.code.layout import PackageLayout
from ftenv.readers.code.project import Project
from ftenv.readers.code.reach import Reach
from ftenv.readers.code.resolver import Resolver
from ftenv.readers.code.scopes import CodeScope
from ftenv.readers.code.use import CodeUse, surest_uses
from ftenv.readers.code.uses import Uses

MAX_KB = 2048
_NOT_FOR_IMPORT = {"test", "tests", "testing", "examples", "benchmarks", "docs", "scripts"}
_SUPPLIED = re.compile(r"""(?:\bsetattr\([^,\n]+,\s*|\bmodules(?:\[|\.setdefault\())["']([\w.]+)["']""")


@dataclass(frozen=True)
class PackageCode:
    uses: tuple[CodeUse, ...]
    """One is sure only if importing the package gets to it."""
    files_left: int
    """The files that were passed over for want of time, or that could not be parsed."""


def read_package(
    tops: Sequence[Path], database: Database, *, deadline: float, first: Sequence[Path] = ()
) -> PackageCode:
    """Return what the package with these top modules uses.

    `first` are its files in a traceback, which are read before the others. Without any, an import inside a function
    does not count: it is mostly there for releases that may be absent, and the guard is then at the caller.
    Reading stops after MAX_KB, or at the `deadline` of time.monotonic.
    """
    tops = [top for top in tops if top.stem not in _NOT_FOR_IMPORT]
    if not tops:
        return PackageCode((), 0)
    libraries = NameTables(database).packages.keys() - {top.stem for top in tops}
    layout = PackageLayout(tops)
    project = _PackageProject(layout, libraries, deadline)
    entries = [file for top in tops if (file := layout.file_of(top.with_suffix("")))]

    files = list(dict.fromkeys([*first, *entries, *_python_files(tops)]))
    bearing = [file for file in files if project.imports_a_library(file)]
    if not bearing:
        return PackageCode((), 0)
    for file in (*first, *entries, *bearing):
        if project.has_room:
            project.load(file)

    guards = Guards(project, programs=set())
    resolver = Resolver(project, guards, database.code)
    guarded = _guarded_modules(project, guards)
    reach = Reach([module for module in project.modules.values() if module not in guarded], resolver)
    odds = {scope: min(each, Odds.MAYBE) for scope, each in reach.odds.items()}
    on_import = [project.modules[file] for file in entries if file in project.modules]
    odds |= dict.fromkeys(_imported_from(on_import, project, guards, Odds.SURE), Odds.SURE)
    resolver.limit_to(odds)

    finder = Uses(resolver, libraries)
    supplied = _supplied_names(project)
    uses = []
    for scope in project.scopes:
        for use in finder.of_scope(scope):
            is_put_off = use.kind == "import" and scope.parent is not None and not first
            if _is_of(use, libraries) and not _is_among(use, supplied) and not is_put_off:
                uses.append(use)
    return PackageCode(surest_uses(uses), files_left=len(set(bearing) - project.modules.keys()))


class _PackageProject(Project):
    """A package may be of any size, so only as much of it is read as the limits allow."""

    def __init__(self, layout: PackageLayout, libraries: Collection[str], deadline: float) -> None:
        super().__init__(layout, libraries)
        self._deadline = deadline

    @property
    def has_room(self) -> bool:
        size = sum(len(module.source.text) for module in self.modules.values())
        return size < MAX_KB * 1024 and time.monotonic() < self._deadline

    def imports_a_library(self, path: Path) -> bool:
        return time.monotonic() > self._deadline or not self.imported_words(path).isdisjoint(self._libraries)

    def is_worth_reading(self, path: Path) -> bool:
        return self.has_room and super().is_worth_reading(path)


def _python_files(tops: Sequence[Path]) -> Iterator[Path]:
    for top in tops:
        for file in files_under(top):
            if file.suffix == ".py" and _NOT_FOR_IMPORT.isdisjoint(file.relative_to(top).parts):
                yield file


def _imported_from(starts: Sequence[CodeScope], project: Project, guards: Guards, least: Odds) -> set[CodeScope]:
    """Return `starts`, and the modules that their top levels import with at least these odds, directly or not."""
    found = set(starts)
    pending = list(starts)
    while pending:
        module = pending.pop()
        for imported, site in module.imports:
            if guards.odds(site.branch, "import") >= least:
                new = set(project.modules_run_by(imported, module)) - found
                found |= new
                pending += new
    return found


def _guarded_modules(project: Project, guards: Guards) -> set[CodeScope]:
    """Return the modules that the package imports only under a guard, and those that only they import."""
    behind_a_guard = []
    for scope in project.scopes:
        for imported, site in scope.imports:
            is_a_guard = site.branch is not None and site.branch.kind != "never"  # as `if TYPE_CHECKING` is not
            if is_a_guard and guards.odds(site.branch, "import") == Odds.NONE:
                behind_a_guard += project.modules_run_by(imported, scope.module)[-1:]
    suspects = _imported_from(behind_a_guard, project, guards, Odds.MAYBE)
    others = [module for module in project.modules.values() if module not in suspects]
    return suspects - _imported_from(others, project, guards, Odds.MAYBE)


def _supplied_names(project: Project) -> set[str]:
    """Return the names that the package may put into a library itself, as one does that patches it."""
    names = {name for scope in project.scopes for name in scope.stored_attributes}
    for module in project.modules.values():
        names.update(name.rpartition(".")[2] for name in _SUPPLIED.findall(module.source.text))
    return names


def _is_of(use: CodeUse, libraries: Collection[str]) -> bool:
    name = use.owners[0] if use.owners else use.word
    return use.kind != "model" and name.partition(".")[0] in libraries


def _is_among(use: CodeUse, supplied: set[str]) -> bool:
    return use.kind in ("import", "name") and not supplied.isdisjoint(use.word.split(".")[-2:])
