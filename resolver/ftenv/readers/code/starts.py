"""Where reading starts: the programs, command lines and config files among the paths that were named."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.core.files import read_limited
from ftenv.core.place import Place
from ftenv.readers.code.configs import CONFIG_SUFFIXES
from ftenv.readers.code.files import MAX_KB, SHELL_SUFFIXES, files_under
from ftenv.readers.code.guards import Odds
from ftenv.readers.code.launches import CommandLine, command_lines
from ftenv.readers.code.layout import absolute
from ftenv.readers.code.project import Project
from ftenv.readers.code.scopes import CodeScope, dotted, last_name
from ftenv.readers.code.training import trains

_ON_OFFER = ("Trainer", "Arguments")
_TESTS = re.compile(r"(?:^|/)(?:tests?/|test_[^/]*$|conftest\.py$)")


@dataclass(frozen=True)
class Start:
    """One command line, and the module that it runs."""

    program: CodeScope
    line: CommandLine
    odds: Odds
    """It is sure only if the user named the file that has it."""
    notebook: CodeScope | None = None
    """The notebook that has it, if one does."""


@dataclass
class Starts:
    programs: dict[CodeScope, None] = field(default_factory=dict)
    """In the order in which they were found."""
    commands: list[Start] = field(default_factory=list)
    configs: list[Path] = field(default_factory=list)
    """The config files that were named."""


def find_starts(paths: Sequence[Path], project: Project, watched: Collection[str], *, is_thorough: bool) -> Starts:
    """Load what `paths` name into the project.

    A folder's programs are the files that bear on `watched` modules. The others are parsed as far as is quick, so
    that a broken one is named, and with `is_thorough` they are programs too.
    """
    starts = Starts()
    launchers: list[Path] = []
    for path in map(absolute, paths):
        suffix = path.suffix.lower()
        if path.is_dir():
            files = [file for file in files_under(path) if not _TESTS.search(file.relative_to(path).as_posix())]
            starts.programs |= dict.fromkeys(_programs_among(files, project, watched))
            rest = (file for file in files if file.suffix.lower() == ".py" and project.is_worth_reading(file))
            others = [module for module in map(project.load, rest) if module]
            if is_thorough:
                starts.programs |= dict.fromkeys(others)
            launchers += [file for file in files if file.suffix.lower() in SHELL_SUFFIXES]
        elif suffix in SHELL_SUFFIXES:
            launchers.append(path)
        elif suffix in CONFIG_SUFFIXES:
            starts.configs.append(path)
        elif module := project.load(path):
            starts.programs[module] = None

    lines: list[tuple[CommandLine, CodeScope | None]] = []
    lines += [(line, None) for path in launchers for line in _lines_in(path, project)]
    lines += [(line, module) for module in starts.programs for line in _lines_in_notebook(module)]
    for line, notebook in lines:
        file = _file_of(line, project)
        module = project.load(file) if file else None
        if module:
            starts.programs[module] = None
            starts.commands.append(Start(module, line, Odds.SURE, notebook))
    if any(not module.source.is_notebook for module in starts.programs):
        starts.commands += _commands_nearby(starts, project, set(launchers))
    return starts


def _programs_among(files: list[Path], project: Project, watched: Collection[str]) -> list[CodeScope]:
    """Return the notebooks, and the scripts that import a watched module or what the project has built on one."""
    found = [project.load(file) for file in files if file.suffix.lower() == ".ipynb"]
    waiting = {file: project.imported_words(file) for file in files if file.suffix.lower() == ".py"}
    words = set(watched)
    while chosen := [file for file, imported in waiting.items() if not words.isdisjoint(imported)]:
        for file in chosen:
            del waiting[file]
            module = project.load(file)
            found.append(module)
            if module:
                words.update(list(_names_on_offer(module, watched, words)))
    return [module for module in found if module]


def _names_on_offer(module: CodeScope, watched: Collection[str], on_offer: set[str]) -> Iterator[str]:
    """Yield the names by which another file could reach a watched package's trainer or arguments through this one."""
    imported = {each.name for each, _ in module.imports if each.module.partition(".")[0] in watched}
    if imported and trains(module):
        yield module.source.path.stem
    for scope in module.children:
        for base in scope.node.bases if isinstance(scope.node, ast.ClassDef) else ():
            owner = dotted(base).partition(".")[0]
            if last_name(base).endswith(_ON_OFFER) and (owner in imported or owner in on_offer):
                yield scope.name


def _commands_nearby(starts: Starts, project: Project, read: set[Path]) -> Iterator[Start]:
    """Yield the commands, in launch scripts and READMEs that were not named, that start one of the programs."""
    launched = {start.program for start in starts.commands}
    for path in project.layout.nearby_files:
        is_launcher = path.suffix.lower() in SHELL_SUFFIXES or path.name.lower() == "readme.md"
        if not is_launcher or path in read:
            continue
        for line in _lines_in(path, project, is_named=False):
            module = project.modules.get(_file_of(line, project) or path)
            if module in starts.programs and module not in launched:
                assert module
                yield Start(module, line, Odds.MAYBE)


def _lines_in(path: Path, project: Project, *, is_named: bool = True) -> Iterable[CommandLine]:
    label = project.label(path)
    try:
        text = read_limited(path, MAX_KB)
    except InputError as error:
        if is_named:
            project.note_unread(path, error)
        return ()
    lines = [(Place(label, number), line) for number, line in enumerate(text.split("\n"), start=1)]
    return command_lines(lines, path.parent)


def _lines_in_notebook(module: CodeScope) -> Iterable[CommandLine]:
    source = module.source
    return command_lines([(source.place(line), command) for line, command in source.commands], source.folder)


def _file_of(line: CommandLine, project: Project) -> Path | None:
    """Return the program's file. Its path may start with a variable, or from a folder that the script changes to."""
    for name in (line.program, f"src/{line.program}"):
        found = project.layout.find(name, line.folder)
        if found and found.is_relative_to(project.layout.root):
            return found
    name = line.program.rpartition("/")[2]
    namesakes = [path for path in project.layout.nearby_files if path.name == name]
    return namesakes[0] if len(namesakes) == 1 else None
