"""Reading scripts, notebooks, launch scripts and folders into what they use."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.core.finding import NotChecked
from ftenv.database.database import Database
from ftenv.database.frames.failures import NameTables
from ftenv.readers.code.arguments import DataclassParser, parsers_in, settings_of
from ftenv.readers.code.configs import CONFIG_SUFFIXES, read_config_file
from ftenv.readers.code.dicts import with_odds
from ftenv.readers.code.files import SourceFile
from ftenv.readers.code.guards import Guards, Odds
from ftenv.readers.code.layout import ProjectLayout, absolute
from ftenv.readers.code.project import MAX_KB_WITHOUT_LIBRARIES, Project
from ftenv.readers.code.reach import Reach
from ftenv.readers.code.resolver import Resolver
from ftenv.readers.code.scopes import CodeScope
from ftenv.readers.code.starts import find_starts
from ftenv.readers.code.training import training_programs
from ftenv.readers.code.use import CodeUse, surest_uses
from ftenv.readers.code.uses import Uses
from ftenv.readers.code.values import Constant, Entry, texts

_MAX_CONFIGS_TRIED = 200


@dataclass(frozen=True)
class LaunchSettings:
    """What one command line gives a parser, by name."""

    entries: tuple[tuple[Entry, object], ...]
    """Each setting, with its value where that is a plain one."""


@dataclass(frozen=True)
class Code:
    root: Path
    uses: tuple[CodeUse, ...]
    """Each use once, at the first of the lines where it is surest."""
    programs: tuple[SourceFile, ...]
    """The files that are run."""
    training: tuple[SourceFile, ...]
    """Those of them that train."""
    launching: tuple[SourceFile, ...]
    """The notebooks that start one of those."""
    supporting: tuple[SourceFile, ...]
    """The modules that the training programs import."""
    launches: tuple[LaunchSettings, ...]
    unread: tuple[NotChecked, ...]


def read_code(paths: Sequence[Path], database: Database, *, is_strict: bool = True) -> Code:
    """Return what the code at `paths` uses. Raises InputError for a path that is missing.

    With `is_strict`, so it does if the only file cannot be read.
    """
    for path in paths:
        if not path.exists():
            raise InputError(f"there is no {path}")
    code = _Reader(paths, database).read()
    is_one_file = len(paths) == 1 and not paths[0].is_dir()
    if is_strict and is_one_file and not code.programs and code.unread:
        raise InputError(code.unread[0].reason)
    return code


def search_folder(folder: Path, database: Database) -> Code:
    """Read a folder for its training programs, which may reach the libraries only by way of other files."""
    return _Reader([folder], database, is_thorough=True).read()


def _root_of(paths: Sequence[Path]) -> Path:
    """Return the current folder if it holds the first path, and otherwise that path's own folder."""
    first = absolute(paths[0])
    if first.is_relative_to(Path.cwd()):
        return Path.cwd()
    return first if first.is_dir() else first.parent


class _Reader:
    def __init__(self, paths: Sequence[Path], database: Database, *, is_thorough: bool = False) -> None:
        self._facts = database.code
        tabled = NameTables(database).packages.keys()
        known_modules = {*database.coverage.owners(), *self._facts.modules.packages}
        self._project = Project(ProjectLayout(_root_of(paths), tabled, known_modules), tabled)
        watched = {*tabled, *self._facts.frameworks}
        self._starts = find_starts(paths, self._project, watched, is_thorough=is_thorough)

        guards = Guards(self._project, set(self._starts.programs))
        self._resolver = Resolver(self._project, guards, self._facts)
        self._reach = Reach(self._starts.programs, self._resolver)
        self._resolver.limit_to(self._reach.odds)
        self._uses = Uses(self._resolver, tabled)
        self._launches: list[LaunchSettings] = []

    def read(self) -> Code:
        project = self._project
        uses = [use for scope in project.scopes for use in self._uses.of_scope(scope)]
        training = training_programs(self._starts.programs, project, self._reach)
        launched = [start.program for start in self._starts.commands]
        for program in dict.fromkeys([*(training or self._starts.programs), *launched]):
            uses += self._arguments_of(program)
        supporting = {module for program in training for module in project.imports_of(program)} - set(training)

        commands = self._starts.commands
        if project.passed_over:
            subject = f"{len(project.passed_over)} local modules, such as {project.label(min(project.passed_over))}"
            reason = f"they import no training package, and only {MAX_KB_WITHOUT_LIBRARIES} KB of such are read"
            project.unread.append(NotChecked(subject, reason))
        return Code(
            root=project.layout.root,
            uses=surest_uses(uses),
            programs=tuple(module.source for module in self._starts.programs),
            training=tuple(module.source for module in training),
            launching=tuple(each.notebook.source for each in commands if each.notebook and each.program in training),
            supporting=tuple(module.source for module in project.modules.values() if module in supporting),
            launches=tuple(self._launches),
            unread=tuple(dict.fromkeys(project.unread)),
        )

    def _arguments_of(self, program: CodeScope) -> Iterator[CodeUse]:
        """Yield the uses that come from outside the Python: from command lines and config files."""
        starts = [start for start in self._starts.commands if start.program is program]
        groups = [with_odds(settings_of(start.line, self._resolver), start.odds) for start in starts]
        imported = sorted(self._project.direct_imports_of(program), key=lambda module: module.source.label)
        parsers = list(parsers_in([program, *imported], self._resolver))
        if parsers:
            groups += self._named_configs
            groups += [list(parser.given) for parser in parsers]
        if not any(groups) and any(parser.reads_files for parser in parsers):
            groups += self._configs_nearby

        for entries in filter(None, groups):
            yield from self._models_among(entries)
            yield from self._parsed_by(parsers, entries)
            if parsers:
                self._launches.append(LaunchSettings(tuple(map(self._with_value, entries))))

    def _parsed_by(self, parsers: Sequence[DataclassParser], entries: list[Entry]) -> Iterator[CodeUse]:
        is_only_one = len({(parser.owners, parser.own_fields) for parser in parsers}) == 1
        for parser in parsers:
            odds = parser.odds if is_only_one else min(parser.odds, Odds.MAYBE)
            yield from self._uses.keyword_uses(parser.owners, parser.foreign(entries), odds)

    def _models_among(self, entries: Iterable[Entry]) -> Iterator[CodeUse]:
        for entry in entries:
            if entry.key in self._facts.model_flags:
                for name in texts(self._resolver.values(entry.value)):
                    yield CodeUse("model", (), name, entry.place, entry.odds)

    def _with_value(self, entry: Entry) -> tuple[Entry, object]:
        constants = [value.value for value in self._resolver.values(entry.value) if isinstance(value, Constant)]
        return entry, constants[0] if constants else None

    @cached_property
    def _named_configs(self) -> list[list[Entry]]:
        configs = [read_config_file(path, self._project, is_expected=True) for path in self._starts.configs]
        return [list(config.entries) for config in configs if config]

    @cached_property
    def _configs_nearby(self) -> list[list[Entry]]:
        """The project's config files that look like a run's. Nothing says that they are used."""
        paths = [path for path in self._project.layout.nearby_files if path.suffix.lower() in CONFIG_SUFFIXES]
        found = []
        for path in paths[:_MAX_CONFIGS_TRIED]:
            config = read_config_file(path, self._project, is_expected=False)
            if config and any(entry.key in self._facts.marks_of_a_run for entry in config.entries):
                found.append(with_odds(config.entries, Odds.MAYBE))
        return found
