"""Which releases have a name, or take a keyword."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct
from packaging.version import Version

from ftenv.database.database import Database
from ftenv.database.frames.schema import History, parse_spans, paths, read

_DUNDER = "*__"  # Python gives these to every module and object.


def releases_with(
    package: str, name: str, keyword: str | None = None, *, database: Database
) -> tuple[Version, ...] | None:
    """Return the releases that are known to have `name`, and to name `keyword` in its signature, oldest first.

    The result is empty if every release is known to lack it, and None if that cannot be told. A release that is
    not listed lacks it only if `releases_without` says so.
    """
    answer = _look_up(package, name, keyword, database)
    if answer is None:
        return None
    if answer.unsure and not answer.having:
        return None
    return tuple(sorted(answer.having))


def releases_without(package: str, name: str, keyword: str | None = None, *, database: Database) -> tuple[Version, ...]:
    """Return the releases that are known to lack `name`, or to refuse `keyword`, oldest first."""
    answer = _look_up(package, name, keyword, database)
    if answer is None:
        return ()
    lacking = set(answer.releases) - answer.having - answer.unsure
    return tuple(sorted(lacking))


def provider(package: str, name: str, keyword: str, *, database: Database) -> tuple[str, str]:
    """Return the package and the callable whose version decides on `keyword`: a base class's, if it is inherited."""
    file = _NamesFile.of(package, database)
    if file is None:
        return package, name
    signature = file.history.signatures.get(_indexed_name(package, name))
    if signature is None:
        return package, name
    for base in signature.inherits:
        base_package, base_name = _split_package(base)
        if releases_with(base_package, base_name, keyword, database=database):
            return base_package, base_name
    return package, name


class _Answer(Struct, frozen=True):
    """What is known of one name or keyword. A release that is in neither set lacks it."""

    releases: tuple[Version, ...]
    having: set[Version]
    unsure: set[Version]


class _NamesFile(Struct, frozen=True):
    """One package's history, with the path that an error in it should name."""

    path: Path
    history: History

    @classmethod
    def of(cls, package: str, database: Database) -> "_NamesFile | None":
        path = paths(History, database).get(package)
        if path is None:
            return None
        return cls(path, read(path, History))

    def releases_in(self, spans: str) -> set[Version]:
        return parse_spans(spans, self.history.releases, self.path)

    def releases_listing(self, word: str, groups: Mapping[str, str]) -> set[Version]:
        """Return the releases of the group that lists `word`. `groups` maps spans of releases to words."""
        for spans, words in groups.items():
            if word in words.split():
                return self.releases_in(spans)
        return set()


def _look_up(package: str, name: str, keyword: str | None, database: Database) -> _Answer | None:
    """Return what is known of the name or of its keyword, or None if the index does not cover it."""
    file = _NamesFile.of(package, database)
    if file is None:
        return None
    name = _indexed_name(package, name)
    answer = _look_up_name(file, name)
    if keyword is None or answer is None:
        return answer

    signature = file.history.signatures.get(name)
    if signature is None:
        return _Answer(answer.releases, having=set(), unsure=answer.having | answer.unsure)
    unsure = answer.unsure | file.releases_in(signature.unsure)
    for base, spans in signature.inherits.items():
        base_package, base_name = _split_package(base)
        base_surely_lacks_it = releases_with(base_package, base_name, keyword, database=database) == ()
        if not base_surely_lacks_it:
            unsure |= file.releases_in(spans)
    return _Answer(answer.releases, having=file.releases_listing(keyword, signature.keywords), unsure=unsure)


def _look_up_name(file: _NamesFile, name: str) -> _Answer | None:
    history = file.history
    owner = name.rpartition(".")[0]
    having = file.releases_listing(name, history.names)

    if any(fnmatchcase(name, pattern) for pattern in (_DUNDER, *history.made)):
        unsure = set(history.releases)
    elif owner in history.modules:
        unsure = file.releases_in(history.modules[owner]) | file.releases_listing(name, history.unsure)
    else:
        about_owner = _look_up_name(file, owner) if owner else None
        if about_owner is None:
            return None
        # An object may get an attribute at run time, so it lacks one only where it is not there itself.
        unsure = about_owner.having | about_owner.unsure
    return _Answer(history.releases, having=having, unsure=unsure - having)


def _indexed_name(package: str, name: str) -> str:
    """Return `name` as the files have it: without the top module, and with a class standing for its constructor."""
    top_module = package.replace("-", "_")
    return name.removeprefix(f"{top_module}.").removesuffix(".__init__")


def _split_package(dotted: str) -> tuple[str, str]:
    """Return the package of a dotted name, and the rest of the name."""
    top_module, _, name = dotted.partition(".")
    return top_module.replace("_", "-"), name
