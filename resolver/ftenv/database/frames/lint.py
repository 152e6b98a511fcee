"""Mistakes in `matrices/frames/`, which loading the database does not read."""

from collections.abc import Callable, Iterator
from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.core.files import read_toml, validate
from ftenv.database.database import Database
from ftenv.database.frames.schema import History, Lines, Scope, paths, read, tables, within


def lint_frames(database: Database) -> Iterator[str]:
    """A database may do without `frames/`."""
    checks: list[tuple[Callable[[Path, Database], Iterator[str]], Path]] = [
        *((_scope, path) for path in database.folders.files("frames") if path.name == "scope.toml"),
        *((_lines, path) for path in paths(Lines, database).values()),
        *((_history, path) for path in paths(History, database).values()),
    ]
    for check, path in checks:
        try:
            yield from (f"{path}: {problem}" for problem in check(path, database))
        except InputError as error:
            yield str(error)


def _scope(path: Path, database: Database) -> Iterator[str]:
    for package in validate(read_toml(path), Scope, path).packages:
        if package not in database.coverage.packages:
            yield f"{package} is not in coverage.toml"


def _lines(path: Path, database: Database) -> Iterator[str]:
    lines = read(path, Lines)
    yield from _releases(lines, path.stem, database)
    yield from (f"no release has {file}" for file in lines.files if not any(tables(path, file)))


def _history(path: Path, database: Database) -> Iterator[str]:
    history = read(path, History)
    yield from _releases(history, path.stem, database)
    runs = {*history.modules.values(), *history.names, *history.unsure}
    for signature in history.signatures.values():
        runs.update(signature.keywords, signature.inherits.values(), [signature.unsure])
    for text in sorted(runs):
        within(text, history.releases, path)
    names = {name for words in history.names.values() for name in words.split()}
    yield from (f"{name} has a signature, but no release has it" for name in history.signatures if name not in names)


def _releases(file: Lines | History, package: str, database: Database) -> Iterator[str]:
    if list(file.releases) != sorted(set(file.releases)):
        yield "the releases are not in ascending order"
    # Newer ones are not a mistake: the contracts can be refreshed alone.
    skipped = (each for each in database.releases(package) if file.releases[0] < each < file.releases[-1])
    yield from (f"it skips {package} {each}" for each in skipped if each not in file.releases)
