"""The text of one package's files in `frames/names/` and `frames/classes/`."""

import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Generic, TypeVar

from packaging.version import Version

from ftenv.database.frames.schema import Indexed, spans
from ftenv.maintain.mine.extract import Extract
from ftenv.maintain.mine.keywords import AcceptedKeywords
from ftenv.maintain.mine.listing import Listing
from ftenv.maintain.mine.members import Members
from ftenv.maintain.refresh.rows import inline

T = TypeVar("T")
U = TypeVar("U")
_WIDTH = 116


class _Series(Generic[T]):
    """One thing, in each of the releases that have it."""

    def __init__(self, items: Mapping[Version, T], releases: Sequence[Version]) -> None:
        self.items = items
        self._releases = releases

    def parts(self, mapping_of: Callable[[T], Mapping[str, U]]) -> Iterator[tuple[str, "_Series[U]"]]:
        """Yield the series of each key in a mapping that the thing holds."""
        by_key = defaultdict[str, dict[Version, U]](dict)
        for version, item in self.items.items():
            for key, part in mapping_of(item).items():
                by_key[key][version] = part
        for key in sorted(by_key):
            yield key, _Series(by_key[key], self._releases)

    def span_row(self, key: str, holds: Callable[[T], bool]) -> Iterator[str]:
        chosen = {version for version, item in self.items.items() if holds(item)}
        if chosen:
            yield f"{key} = {inline(spans(chosen, self._releases))}"

    def span_rows(self, prefix: str, words_of: Callable[[T], Iterable[str]]) -> Iterator[str]:
        """Yield a row for each word, with its releases."""
        for word, versions in sorted(self._releases_by_word(words_of).items()):
            yield f"{prefix}{inline(word)} = {inline(spans(set(versions), self._releases))}"

    def word_rows(self, prefix: str, words_of: Callable[[T], Iterable[str]]) -> Iterator[str]:
        """Yield one row for the words that the same releases have."""
        groups = defaultdict(list)
        for word, versions in self._releases_by_word(words_of).items():
            groups[tuple(versions)].append(word)
        for having, group in sorted(groups.items()):
            text = wrap(sorted(group))
            value = f"'''\n{text}'''" if "\n" in text else f"'{text}'"
            yield f"{prefix}{inline(spans(set(having), self._releases))} = {value}"

    def _releases_by_word(self, words_of: Callable[[T], Iterable[str]]) -> dict[str, list[Version]]:
        releases_by_word = defaultdict(list)
        for version, item in self.items.items():
            for word in words_of(item):
                releases_by_word[word].append(version)
        return releases_by_word


def names_body(extracts: Sequence[Extract], indexed: Indexed) -> Iterator[str]:
    package = _Series({extract.version: extract for extract in extracts}, [extract.version for extract in extracts])
    if indexed.made:
        yield f"made = {inline(indexed.made)}"
    for name, loader in indexed.loaders.items():
        yield f"shared.{inline(name)} = {inline(loader.classes)}"
    if indexed.model_types:
        yield "\n[model_types]"
        yield from package.word_rows("", lambda extract: extract.model_types)

    yield "\n[all_modules]"
    yield from package.word_rows("", lambda extract: extract.all_modules)
    for name, module in package.parts(lambda extract: extract.modules):
        yield f"\n[modules.{inline(name)}]"
        yield from _module_rows(module)

    yield "\n[aliases]"
    for name, target in package.parts(lambda extract: extract.aliases):
        yield from target.span_rows(f"{inline(name)}.", lambda key: [key])
    for name, signature in package.parts(lambda extract: extract.signatures):
        yield f"\n[signatures.{inline(name)}]"
        yield from _signature_rows(signature, is_loader=name in indexed.loaders)
    for name, members in package.parts(lambda extract: extract.classes):
        yield f"\n[classes.{inline(name)}]"
        yield from _class_rows(members)


def classes_body(extracts: Sequence[Extract]) -> Iterator[str]:
    interfaces = {extract.version: extract.interface for extract in extracts}
    package = _Series(interfaces, list(interfaces))
    yield "\n[former_names]"
    for name, former in sorted(_former_names(extracts).items()):
        yield f"{inline(name)} = {inline(former)}"
    yield "\n[functions]"
    yield from package.word_rows("", lambda interface: interface.functions)
    for name, series in package.parts(lambda interface: interface.classes):
        yield f"\n[classes.{inline(name)}]"
        yield from series.span_row("releases", lambda _: True)
        yield from series.word_rows("bases.", lambda interface: interface.bases)
        yield from series.word_rows("attributes.", lambda interface: interface.attributes)
        yield from series.word_rows("methods.", lambda interface: interface.methods)


def _former_names(extracts: Sequence[Extract]) -> dict[str, str]:
    """Return the old name of each class that came in the very release in which that name began to stand for it."""
    former = {}
    for earlier, later in pairwise(extract.interface for extract in extracts):
        for old, new in later.other_names.items():
            if old in earlier.classes and new not in earlier.classes:
                former[new] = old
    return former


def _module_rows(module: _Series[Listing]) -> Iterator[str]:
    yield from module.span_row("unsure", lambda listing: listing.is_open)
    yield from module.word_rows("names.", lambda listing: listing.names)
    yield from module.word_rows("optional.", lambda listing: listing.optional)
    yield from module.word_rows("doubtful.", lambda listing: listing.doubtful)


def _signature_rows(signature: _Series[AcceptedKeywords], *, is_loader: bool) -> Iterator[str]:
    # A loader refuses what it names in other releases. Any other keyword may be meant for one kind of model.
    named: set[str] = set()
    if is_loader:
        named.update(sorted_union(accepted.keywords for accepted in signature.items.values()))

    def refused(accepted: AcceptedKeywords) -> set[str]:
        return accepted.refused | (named - accepted.keywords - accepted.doubtful)

    yield from signature.span_row("releases", lambda _: True)
    yield from signature.span_row("unsure", lambda accepted: accepted.is_open)
    yield from signature.span_rows("inherits.", lambda accepted: accepted.bases)
    yield from signature.word_rows("keywords.", lambda accepted: accepted.keywords)
    yield from signature.word_rows("refuses.", refused)


def _class_rows(series: _Series[Members]) -> Iterator[str]:
    yield from series.span_row("unsure", lambda members: members.is_open)
    yield from series.span_rows("bases.", lambda members: members.bases)
    yield from series.word_rows("attributes.", lambda members: members.attributes)
    yield from series.word_rows("replaces.", lambda members: members.replaced)
    for name, values in series.parts(lambda members: members.choices):
        yield from values.word_rows(f"choices.{name}.", sorted)
    for name, calls in series.parts(lambda members: members.calls):
        yield from calls.word_rows(f"calls.{name}.", sorted)


def sorted_union(groups: Iterable[Iterable[str]]) -> list[str]:
    union: set[str] = set()
    for group in groups:
        union.update(group)
    return sorted(union)


def wrap(words: Iterable[str]) -> str:
    return textwrap.fill(" ".join(words), _WIDTH, break_long_words=False, break_on_hyphens=False)
