"""Which releases have a name, or take a keyword."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct
from packaging.version import Version

from ftenv.database.database import Database
from ftenv.database.frames.schema import History, paths, read, within


def releases_with(
    package: str, name: str, keyword: str | None = None, *, database: Database
) -> tuple[Version, ...] | None:
    """The releases that are known to have `name`, and to name `keyword` in its signature; ascending.

    Empty if every release is known to lack it, and None if that cannot be told. A release that is not listed
    lacks it only if `releases_without` says so.
    """
    answer = _ask(package, name, keyword, database)
    return tuple(sorted(answer.having)) if answer and (answer.having or not answer.unsure) else None


def releases_without(package: str, name: str, keyword: str | None = None, *, database: Database) -> tuple[Version, ...]:
    """The releases that are known to lack `name`, or to refuse `keyword`; ascending."""
    answer = _ask(package, name, keyword, database)
    return tuple(sorted(set(answer.releases) - answer.having - answer.unsure)) if answer else ()


def provider(package: str, name: str, keyword: str, *, database: Database) -> tuple[str, str]:
    """The package and callable whose version decides on `keyword`: a base class's, if it is inherited."""
    file = _File.of(package, database)
    signature = file.history.signatures.get(_dotted(package, name)) if file else None
    for base in map(_split, signature.inherits if signature else ()):
        if releases_with(*base, keyword, database=database):
            return base
    return package, name


class _Answer(Struct, frozen=True):
    releases: tuple[Version, ...]
    having: set[Version]
    unsure: set[Version]


class _File(Struct, frozen=True):
    path: Path
    history: History

    @classmethod
    def of(cls, package: str, database: Database) -> "_File | None":
        path = paths(History, database).get(package)
        return cls(path, read(path, History)) if path else None

    def within(self, text: str) -> set[Version]:
        return within(text, self.history.releases, self.path)

    def listing(self, word: str, groups: Mapping[str, str]) -> set[Version]:
        return self.within(next((key for key, words in groups.items() if word in words.split()), ""))


def _ask(package: str, name: str, keyword: str | None, database: Database) -> _Answer | None:
    file = _File.of(package, database)
    if file is None:
        return None
    name = _dotted(package, name)
    answer = _about_name(file, name)
    if keyword is None or answer is None:
        return answer
    signature = file.history.signatures.get(name)
    if signature is None:
        return _Answer(answer.releases, set(), answer.having | answer.unsure)
    unsure = answer.unsure | file.within(signature.unsure)
    for base, text in signature.inherits.items():
        if releases_with(*_split(base), keyword, database=database) != ():
            unsure |= file.within(text)
    return _Answer(answer.releases, file.listing(keyword, signature.keywords), unsure)


def _about_name(file: _File, name: str) -> _Answer | None:
    history = file.history
    owner = name.rpartition(".")[0]
    having = file.listing(name, history.names)
    if any(fnmatchcase(name, pattern) for pattern in ("*__", *history.made)):
        unsure = set(history.releases)
    elif owner in history.modules:
        unsure = file.within(history.modules[owner]) | file.listing(name, history.unsure)
    elif outer := owner and _about_name(file, owner):
        # An object may get an attribute at run time, so it lacks one only where it is not there itself.
        unsure = outer.having | outer.unsure
    else:
        return None
    return _Answer(history.releases, having, unsure - having)


def _dotted(package: str, name: str) -> str:
    """As the files have it: without the top module, and a class for its constructor."""
    return name.removeprefix(f"{package.replace('-', '_')}.").removesuffix(".__init__")


def _split(dotted: str) -> tuple[str, str]:
    module, _, name = dotted.partition(".")
    return module.replace("_", "-"), name
