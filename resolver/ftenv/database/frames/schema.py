"""The files in `matrices/frames/`. Each is read when it is first needed."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, TypeVar

from msgspec import Meta
from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.core.files import read_bytes
from ftenv.core.record import Record
from ftenv.core.versions import runs
from ftenv.database.database import Database
from ftenv.database.frames.table import unpack
from ftenv.database.parsed import read_one

Releases = Annotated[tuple[Version, ...], Meta(min_length=1)]
Spans = str
"""Some releases, as `spans` writes them."""
Words = dict[Spans, str]
"""Maps some releases to the words, with spaces between them, that hold in just those."""


class Loader(Record, frozen=True):
    """A method that hands the keywords it does not know to something that refuses them."""

    classes: str
    """A regular expression for the names of the classes that share it."""
    functions: tuple[str, ...]
    helpers: tuple[str, ...] = ()


class Indexed(Record, frozen=True):
    """What is read of one package. `frames/scope.toml` describes the fields."""

    each: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    served: tuple[str, ...] = ()
    stubs: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    callables: tuple[str, ...] = ()
    made: tuple[str, ...] = ()
    redirects: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    wrappers: tuple[str, ...] = ()
    shims: tuple[str, ...] = ()
    model_types: tuple[str, ...] = ()
    loaders: dict[str, Loader] = {}  # noqa: RUF012
    forwards: dict[str, str] = {}  # noqa: RUF012
    entries: dict[str, tuple[tuple[str, ...], ...]] = {}  # noqa: RUF012
    dispatchers: dict[str, str] = {}  # noqa: RUF012

    def expand(self, patterns: Iterable[str]) -> list[str]:
        """Return the patterns, with one for each word of `each` in place of one that has `{each}`."""
        expanded = []
        for pattern in patterns:
            if "{each}" in pattern:
                expanded += [pattern.replace("{each}", word) for word in self.each]
            else:
                expanded.append(pattern)
        return expanded

    def entry_methods(self) -> set[str]:
        """Return the methods at which a run starts."""
        return {method for groups in self.entries.values() for group in groups for method in group}


class ClassFamily(Record, frozen=True):
    """The classes that are taken to be subclasses of one base, going by their names."""

    names: str
    """A regular expression for how their names end."""
    base: str
    """With its top module."""
    is_loose: bool = False
    """Users give such names to unrelated classes too."""


class Scope(Record, frozen=True):
    """The file `frames/scope.toml`."""

    packages: dict[str, Indexed]
    families: tuple[ClassFamily, ...] = ()
    common_names: tuple[str, ...] = ()

    def likeliest(self, name: str, definers: Iterable[str], nearby: Collection[str]) -> list[str]:
        """Return those of `definers` whose class a message may mean, with those `nearby` in its traceback first."""
        is_common = any(re.fullmatch(pattern, name) for pattern in self.common_names)
        possible = [package for package in definers if package in nearby or not is_common]
        return sorted(possible, key=lambda package: package not in nearby)


class Lines(Record, frozen=True):
    """One package's file in `frames/lines/`."""

    releases: Releases
    files: dict[str, str]
    """Each file's packed tables, by its path inside the package."""
    skipped: tuple[Version, ...] = ()
    """The releases between those that were not read."""


class Module(Record, frozen=True):
    """The names in one module, other than its submodules."""

    names: Words = {}  # noqa: RUF012
    optional: Words = {}  # noqa: RUF012
    """Bound under a condition, such as that another package is installed."""
    doubtful: Words = {}  # noqa: RUF012
    """Further names that it may have."""
    unsure: Spans = ""
    """Where it may have any name."""


class Signature(Record, frozen=True):
    """The keywords of one callable."""

    releases: Spans
    keywords: Words = {}  # noqa: RUF012
    unsure: Spans = ""
    """Where it may take more: through `**options`, or code that cannot be read."""
    refuses: Words = {}  # noqa: RUF012
    """Keywords that raise even there."""
    inherits: dict[str, Spans] = {}  # noqa: RUF012
    """Maps another package's callable to the releases in which this one takes its keywords too."""


class ClassMembers(Record, frozen=True):
    """What the instances of one class have from its own package."""

    attributes: Words = {}  # noqa: RUF012
    """With its methods."""
    unsure: Spans = ""
    """Where it may have any attribute."""
    bases: dict[str, Spans] = {}  # noqa: RUF012
    """Other packages' classes that it inherits from."""
    replaces: Words = {}  # noqa: RUF012
    """Its methods that never call those of `bases`."""
    choices: dict[str, Words] = {}  # noqa: RUF012
    """The values that each field can be given."""
    calls: dict[str, Words] = {}  # noqa: RUF012
    """How the package calls each method, as `CallShape` spells it."""


class History(Record, frozen=True):
    """One package's file in `frames/names/`. Dotted names leave out the top module."""

    releases: Releases
    all_modules: Words
    modules: dict[str, Module]
    """The modules whose names are listed."""
    skipped: tuple[Version, ...] = ()
    """The releases between those that were not read."""
    made: tuple[str, ...] = ()
    """Patterns of names that any release may make on demand."""
    shared: dict[str, str] = {}  # noqa: RUF012
    """Maps a method to a regular expression for the names of the classes that share it."""
    model_types: Words = {}  # noqa: RUF012
    aliases: dict[str, dict[str, Spans]] = {}  # noqa: RUF012
    """Maps a name to those in `signatures` that it stands for."""
    signatures: dict[str, Signature] = {}  # noqa: RUF012
    classes: dict[str, ClassMembers] = {}  # noqa: RUF012


class ClassHistory(Record, frozen=True):
    """What the classes of one bare name have themselves, without what they inherit."""

    releases: Spans
    bases: Words = {}  # noqa: RUF012
    """Those of another package have its top module before them."""
    attributes: Words = {}  # noqa: RUF012
    """Without its methods."""
    methods: Words = {}  # noqa: RUF012
    """Each with its parameters, as `FunctionDeclaration` spells it."""


class Interfaces(Record, frozen=True):
    """One package's file in `frames/classes/`."""

    releases: Releases
    skipped: tuple[Version, ...] = ()
    """The releases between those that were not read."""
    former_names: dict[str, str] = {}  # noqa: RUF012
    """Maps a class to the name that earlier releases have it under."""
    functions: Words = {}  # noqa: RUF012
    classes: dict[str, ClassHistory] = {}  # noqa: RUF012


T = TypeVar("T", Lines, History, Interfaces)
_FOLDERS: dict[Any, str] = {Lines: "frames/lines", History: "frames/names", Interfaces: "frames/classes"}


def paths(schema: type[T], database: Database) -> dict[str, Path]:
    """Return the path of each package's file of this kind."""
    return {path.stem: path for path in database.folders.files(_FOLDERS[schema])}


def top_module(package: str, database: Database) -> str:
    """Return the module that the package's paths and dotted names start from."""
    if package in database.coverage.packages:
        return database.coverage.modules_of(package)[0]
    return package.replace("-", "_")


def read_scope(database: Database) -> Scope:
    """Return the file `frames/scope.toml`. A database may do without it."""
    path = database.folders.file("frames/scope.toml")
    if not path.exists():
        return Scope({})
    scope: Scope = _parse(path, Scope, read_bytes(path))
    return scope


def read(path: Path, schema: type[T]) -> T:
    """Return what the file holds now. It is parsed again only if it has changed."""
    parsed: T = _parse(path, schema, read_bytes(path))
    return parsed


@lru_cache(maxsize=64)
def _parse(path: Path, schema: Any, content: bytes) -> Any:
    """`content` serves only as part of the cache's key, since a user's file may change while the process lives."""
    return read_one(path, schema)


def spans(chosen: Collection[Version], releases: Sequence[Version]) -> str:
    """Return `chosen` as text such as `1.0-1.4 2.1`, which gives each unbroken run of `releases` by its ends."""
    words = [str(first) if first == last else f"{first}-{last}" for first, last in runs(chosen, releases)]
    return " ".join(words)


def parse_spans(text: str, releases: Sequence[Version], path: Path) -> set[Version]:
    """Return the releases that `spans` wrote as `text`. An error names `path` as the text's source."""
    found: set[Version] = set()
    for run in text.split():
        first, _, last = run.partition("-")
        try:
            start = releases.index(Version(first))
            end = releases.index(Version(last or first))
        except ValueError:
            raise InputError(f"{path}: {run!r} is not a run of its releases") from None
        found.update(releases[start : end + 1])
    return found


def tables(lines: Lines, file: str, path: Path) -> list[bytes]:
    """Return the table of `file` in each release. An error names `path` as the source of `lines`.

    The table is empty where the release lacks the file.
    """
    try:
        changes = _unpack_once(lines.files[file])
    except ValueError as error:
        raise InputError(f"{path}: the tables of {file} are damaged: {error}") from None
    found = []
    current = b""
    for position in range(len(lines.releases)):
        current = changes.get(position, current)
        found.append(current)
    return found


@lru_cache(maxsize=64)
def _unpack_once(packed: str) -> Mapping[int, bytes]:
    return unpack(packed)
