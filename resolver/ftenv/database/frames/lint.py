"""Mistakes in `matrices/frames/`, which loading the database does not read."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.core.files import read_toml, validate
from ftenv.database.database import Database
from ftenv.database.frames.calls import CallShape, FunctionDeclaration
from ftenv.database.frames.names import NameTable
from ftenv.database.frames.schema import History, Interfaces, Lines, Scope, parse_spans, paths, read, tables


def lint_frames(database: Database) -> Iterator[str]:
    """Yield each problem, with the name of its file. A database may do without `frames/`."""
    for path in database.folders.files("frames"):
        if path.name == "scope.toml":
            yield from _lint_file(path, _scope_problems, database)
    for path in paths(Lines, database).values():
        yield from _lint_file(path, _lines_problems, database)
    for path in paths(History, database).values():
        yield from _lint_file(path, _history_problems, database)
    for path in paths(Interfaces, database).values():
        yield from _lint_file(path, _interface_problems, database)


def _lint_file(path: Path, check: Callable[[Path, Database], Iterator[str]], database: Database) -> Iterator[str]:
    try:
        for problem in check(path, database):
            yield f"{path}: {problem}"
    except InputError as error:
        yield str(error)


def _scope_problems(path: Path, database: Database) -> Iterator[str]:
    scope = validate(read_toml(path), Scope, path)
    for package, indexed in scope.packages.items():
        if package not in database.coverage.packages:
            yield f"{package} is not in coverage.toml"
        for name, loader in indexed.loaders.items():
            try:
                re.compile(loader.classes)
            except re.error as error:
                yield f"the classes of {name} are not a regular expression: {error}"
    for pattern in (*scope.common_names, *(family.names for family in scope.families)):
        try:
            re.compile(pattern)
        except re.error as error:
            yield f"{pattern!r} is not a regular expression: {error}"


def _lines_problems(path: Path, database: Database) -> Iterator[str]:
    lines = read(path, Lines)
    yield from _release_problems(lines.releases, path.stem, database)
    for file in lines.files:
        if not any(tables(lines, file, path)):
            yield f"no release has {file}"


def _history_problems(path: Path, database: Database) -> Iterator[str]:
    history = read(path, History)
    yield from _release_problems(history.releases, path.stem, database)
    for spans in sorted(_all_spans(history)):
        parse_spans(spans, history.releases, path)  # It raises for a release that the file does not list.

    table = NameTable(path, history)
    for name, signature in history.signatures.items():
        if parse_spans(signature.releases, history.releases, path) & table.name(name).lacking:
            yield f"{name} has a signature in a release that lacks it"
    for alias, targets in history.aliases.items():
        for target in targets.keys() - history.signatures.keys():
            yield f"{alias} stands for {target}, which has no signature"
    for name, members in history.classes.items():
        for method, rows in members.calls.items():
            for text in " ".join(rows.values()).split():
                if CallShape.parse(text) is None:
                    yield f"{text!r} is not a call of {name}.{method}"


def _interface_problems(path: Path, database: Database) -> Iterator[str]:
    interfaces = read(path, Interfaces)
    yield from _release_problems(interfaces.releases, path.stem, database)
    all_spans = set(interfaces.functions)
    declared = list(interfaces.functions.values())
    for history in interfaces.classes.values():
        all_spans.update([history.releases], history.bases, history.attributes, history.methods)
        declared += history.methods.values()
    for spans in sorted(all_spans):
        parse_spans(spans, interfaces.releases, path)
    for text in sorted(set(" ".join(declared).split())):
        if FunctionDeclaration.parse(text) is None:
            yield f"{text!r} is not a function with its parameters"


def _all_spans(history: History) -> set[str]:
    found = {*history.all_modules, *history.model_types}
    for module in history.modules.values():
        found.update(module.names, module.optional, module.doubtful, [module.unsure])
    for targets in history.aliases.values():
        found.update(targets.values())
    for signature in history.signatures.values():
        found.update(signature.keywords, signature.refuses, signature.inherits.values())
        found.update([signature.releases, signature.unsure])
    for members in history.classes.values():
        found.update(members.attributes, members.replaces, members.bases.values(), [members.unsure])
        found.update(*members.choices.values(), *members.calls.values())
    return found


def _release_problems(indexed: tuple[Version, ...], package: str, database: Database) -> Iterator[str]:
    if list(indexed) != sorted(set(indexed)):
        yield "the releases are not in ascending order"
    # A newer release is not a mistake: the contracts can be refreshed alone.
    for release in database.releases(package):
        if indexed[0] < release < indexed[-1] and release not in indexed:
            yield f"it skips {package} {release}"
