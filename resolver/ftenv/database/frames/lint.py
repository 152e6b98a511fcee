"""Mistakes in `matrices/frames/`, which loading the database does not read."""

from collections.abc import Callable, Iterator
from pathlib import Path

from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.core.files import read_toml, validate
from ftenv.database.database import Database
from ftenv.database.frames.schema import History, Lines, Scope, parse_spans, paths, read, tables


def lint_frames(database: Database) -> Iterator[str]:
    """Yield each problem, with the name of its file. A database may do without `frames/`."""
    for path in database.folders.files("frames"):
        if path.name == "scope.toml":
            yield from _lint_file(path, _scope_problems, database)
    for path in paths(Lines, database).values():
        yield from _lint_file(path, _lines_problems, database)
    for path in paths(History, database).values():
        yield from _lint_file(path, _history_problems, database)


def _lint_file(path: Path, check: Callable[[Path, Database], Iterator[str]], database: Database) -> Iterator[str]:
    try:
        for problem in check(path, database):
            yield f"{path}: {problem}"
    except InputError as error:
        yield str(error)


def _scope_problems(path: Path, database: Database) -> Iterator[str]:
    scope = validate(read_toml(path), Scope, path)
    for package in scope.packages:
        if package not in database.coverage.packages:
            yield f"{package} is not in coverage.toml"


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

    names: set[str] = set()
    for words in history.names.values():
        names.update(words.split())
    for name in history.signatures:
        if name not in names:
            yield f"{name} has a signature, but no release has it"


def _all_spans(history: History) -> set[str]:
    found = {*history.modules.values(), *history.names, *history.unsure}
    for signature in history.signatures.values():
        found.update(signature.keywords)
        found.update(signature.inherits.values())
        found.add(signature.unsure)
    return found


def _release_problems(indexed: tuple[Version, ...], package: str, database: Database) -> Iterator[str]:
    if list(indexed) != sorted(set(indexed)):
        yield "the releases are not in ascending order"
    # A newer release is not a mistake: the contracts can be refreshed alone.
    for release in database.releases(package):
        if indexed[0] < release < indexed[-1] and release not in indexed:
            yield f"it skips {package} {release}"
