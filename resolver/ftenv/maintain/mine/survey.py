"""The three questions that are put to one release. Each runs in a worker process."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.database.contracts import Coverage
from ftenv.maintain.mine.archive import Published
from ftenv.maintain.mine.guards import ALWAYS, Guards
from ftenv.maintain.mine.names import Absent, Foreign, Found, Names
from ftenv.maintain.mine.reach import Needs, Walk
from ftenv.maintain.mine.release import Release

Question = tuple[str, str]
"""A reference, and a keyword to call it with or an empty string."""
Reply = bool | str | None
"""True if it is there; else the name that is missing, or False for a keyword; None if unknown."""


@dataclass(frozen=True)
class Needed:
    ordinary: Needs
    elsewhere: Needs
    declared: Mapping[str, SpecifierSet]


@dataclass(frozen=True)
class Survey:
    coverage: Coverage
    releases: Mapping[str, tuple[Version, ...]]
    cache: Path

    def needs(self, published: Published) -> Needed:
        """What its own entry points need."""
        with self._opened(published) as (names, walk):
            walk.train()
            return Needed(walk.needs, walk.elsewhere(), names.release.declared)

    def needs_when_imported(self, references: Iterable[str], published: Published) -> dict[str, Needs]:
        """What it needs besides, when another package imports each of `references` from it."""
        with self._opened(published) as (names, walk):
            walk.train()
            by_modules: dict[tuple[str, ...], Needs] = {}
            found = {}
            for reference in references:
                modules = tuple(names.modules_loaded(reference))
                if modules not in by_modules:
                    further = walk.branch()
                    further.load(reference, ALWAYS)
                    by_modules[modules] = {need: at for need, at in further.needs.items() if need not in walk.needs}
                found[reference] = by_modules[modules]
            return found

    def replies(self, questions: Iterable[Question], published: Published) -> list[Reply]:
        with self._opened(published) as (names, _):
            return [_reply(names, *question) for question in questions]

    @contextmanager
    def _opened(self, published: Published) -> Iterator[tuple[Names, Walk]]:
        coverage = self.coverage
        covered = coverage.packages[published.package]
        release = Release(published, coverage.modules_of(published.package), self.cache)
        spellings = {
            spelling: package
            for package, each in coverage.packages.items()
            for spelling in (package, package.replace("-", "_"), *each.aliases)
            if package != published.package
        }
        names = Names(release, covered.stubbed)
        try:
            yield names, Walk(names, Guards(names, self.releases, spellings), covered, coverage.owners())
        finally:
            release.archive.close()


def _reply(names: Names, reference: str, keyword: str) -> Reply:
    answer = names.find(reference)
    if keyword:
        return names.takes(answer, keyword) if isinstance(answer, Found) else None
    return answer.name if isinstance(answer, Absent) else isinstance(answer, Found | Foreign) or None
