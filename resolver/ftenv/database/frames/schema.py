"""The files in `matrices/frames/`. Each is read when it is first needed."""

from collections.abc import Collection, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, TypeVar

from msgspec import Meta
from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.core.record import Record
from ftenv.database.database import Database
from ftenv.database.frames.table import unpack
from ftenv.database.parsed import read_one

Releases = Annotated[tuple[Version, ...], Meta(min_length=1)]


class Indexed(Record, frozen=True):
    """What is read of one package. `frames/scope.toml` describes the fields."""

    files: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    callables: tuple[str, ...] = ()
    made: tuple[str, ...] = ()


class Scope(Record, frozen=True):
    packages: dict[str, Indexed]


class Lines(Record, frozen=True):
    """One package's file in `frames/lines/`."""

    releases: Releases
    files: dict[str, str]
    """Each file's packed tables, by its path inside the package."""


class Signature(Record, frozen=True):
    """The keywords of one callable. Every key and value but the words is written by `spans`."""

    keywords: dict[str, str] = {}  # noqa: RUF012
    """For some releases, the words that it names in just those."""
    unsure: str = ""
    """Where it may take more: through `**options`, or code that cannot be read."""
    inherits: dict[str, str] = {}  # noqa: RUF012
    """Where it also takes the keywords of another package's callable, by that one's dotted name."""


class History(Record, frozen=True):
    """One package's file in `frames/names/`."""

    releases: Releases
    modules: dict[str, str]
    """The modules whose names are all listed, each with the releases in which it may have more."""
    names: dict[str, str]
    """For some releases, the dotted names that just those have."""
    unsure: dict[str, str] = {}  # noqa: RUF012
    """For some releases, the names that those may have as well."""
    made: tuple[str, ...] = ()
    """Patterns of names that any release may make on demand."""
    signatures: dict[str, Signature] = {}  # noqa: RUF012


T = TypeVar("T", Lines, History)
FOLDERS: dict[Any, str] = {Lines: "frames/lines", History: "frames/names"}


def paths(schema: type[T], database: Database) -> dict[str, Path]:
    """By package."""
    return {path.stem: path for path in database.folders.files(FOLDERS[schema])}


def read(path: Path, schema: type[T]) -> T:
    found: T = _read(path, schema)
    return found


@cache
def _read(path: Path, schema: Any) -> Any:
    return read_one(path, schema)


def spans(chosen: Collection[Version], releases: Sequence[Version]) -> str:
    """As `1.0-1.4 2.1`: each run of `releases` by its ends."""
    runs = [list(run) for is_chosen, run in groupby(releases, chosen.__contains__) if is_chosen]
    return " ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def within(text: str, releases: Sequence[Version], path: Path) -> set[Version]:
    """The reverse of `spans`, for text from `path`."""
    found: set[Version] = set()
    for run in text.split():
        first, _, last = run.partition("-")
        try:
            found.update(releases[releases.index(Version(first)) : releases.index(Version(last or first)) + 1])
        except ValueError:
            raise InputError(f"{path}: {run!r} is not a run of its releases") from None
    return found


@cache
def tables(index: Path, file: str) -> list[bytes]:
    """The file's table in each release; an empty one where the release lacks the file."""
    lines = read(index, Lines)
    try:
        changes = unpack(lines.files[file])
    except ValueError as error:
        raise InputError(f"{index}: the tables of {file} are damaged: {error}") from None
    found, current = [], b""
    for position in range(len(lines.releases)):
        current = changes.get(position, current)
        found.append(current)
    return found
