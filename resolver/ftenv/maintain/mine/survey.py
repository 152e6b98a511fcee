"""The things that the miner asks of one release. Each runs in a worker process."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from ftenv.database.contracts import Coverage
from ftenv.maintain.mine.archive import Published
from ftenv.maintain.mine.conditions import ALWAYS, ReleasesByPackage
from ftenv.maintain.mine.guards import GuardReader
from ftenv.maintain.mine.names import Absent, Found, Names
from ftenv.maintain.mine.reach import Needs, Walk
from ftenv.maintain.mine.release import ReleaseCode
from ftenv.maintain.mine.signatures import takes_keyword

Declared = Mapping[str, SpecifierSet]
"""The packages that a release requires, with their limits."""


class Question(NamedTuple):
    """Does the release have this reference? With a keyword: can it be called with that?"""

    reference: str
    keyword: str

    @property
    def name(self) -> str:
        """What a contract calls it, unless a part that leads to it is missing."""
        dotted = self.reference.replace(":", ".").removesuffix(".")
        if self.keyword:
            return f"{dotted.removesuffix('.__init__')}({self.keyword}=)"
        return dotted


Reply = bool | str | None
"""True if it is there; else the name that is missing, or False for a keyword; None if unknown."""


@dataclass(frozen=True)
class ReleaseNeeds:
    ordinary: Needs
    """What ordinary training needs."""
    elsewhere: Needs
    """What any code in the same modules may need."""
    declared: Declared


@dataclass(frozen=True)
class Survey:
    coverage: Coverage
    releases: ReleasesByPackage
    cache: Path

    def needs(self, published: Published) -> ReleaseNeeds:
        """Return what the release's own entry points need."""
        with self._open(published) as names:
            walk = self._walk_entry_points(published.package, names)
            return ReleaseNeeds(walk.needs, walk.needs_elsewhere(), names.release.declared)

    def ordinary_needs(self, published: Published) -> ReleaseNeeds:
        """Return only what ordinary training needs, which takes fewer files."""
        with self._open(published) as names:
            walk = self._walk_entry_points(published.package, names)
            return ReleaseNeeds(walk.needs, {}, names.release.declared)

    def modules(self, published: Published) -> set[str]:
        with self._open(published) as names:
            return set(names.release.modules)

    def needs_when_imported(self, references: Iterable[str], published: Published) -> dict[str, Needs]:
        """Return what the release needs besides, when another package imports each of `references` from it."""
        with self._open(published) as names:
            walk = self._walk_entry_points(published.package, names)
            by_modules: dict[tuple[str, ...], Needs] = {}
            by_reference = {}
            for reference in references:
                modules = tuple(names.modules_loaded(reference))
                if modules not in by_modules:
                    by_modules[modules] = _further_needs(walk, reference)
                by_reference[reference] = by_modules[modules]
            return by_reference

    def replies(self, questions: Iterable[Question], published: Published) -> list[Reply]:
        """Return the release's reply to each question."""
        with self._open(published) as names:
            return [_reply(names, question) for question in questions]

    @contextmanager
    def _open(self, published: Published) -> Iterator[Names]:
        package = published.package
        covered = self.coverage.packages[package]
        release = ReleaseCode(published, self.coverage.modules_of(package), self.cache, covered.checkers)
        with closing(release.archive):
            yield Names(release, covered.stubbed)

    def _walk_entry_points(self, package: str, names: Names) -> Walk:
        guards = GuardReader(names, self.releases, self._spellings_of_others(package))
        walk = Walk(names, guards, self.coverage.packages[package], self.coverage.owners())
        walk.walk_entry_points()
        return walk

    def _spellings_of_others(self, package: str) -> dict[str, str]:
        """Return the other covered packages, by each name that a guard may call them."""
        spellings = {}
        for other, covered in self.coverage.packages.items():
            if other == package:
                continue
            for spelling in (other, other.replace("-", "_"), *covered.aliases):
                spellings[spelling] = other
        return spellings


def _further_needs(walk: Walk, reference: str) -> Needs:
    further = walk.branch()
    further.walk_import(reference, ALWAYS)
    return {need: module for need, module in further.needs.items() if need not in walk.needs}


def _reply(names: Names, question: Question) -> Reply:
    found = names.find(question.reference)
    if question.keyword:
        return takes_keyword(names, found, question.keyword) if isinstance(found, Found) else None
    if found is None:
        return None
    if isinstance(found, Absent):
        return found.name
    return True
