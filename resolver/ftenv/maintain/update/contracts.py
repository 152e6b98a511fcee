"""Extending the contracts to new releases, with few of the old ones read again.

A new release is read whole. What it needs of old releases is in the contracts of the release before it, unless
the need is new: then the old releases are searched. What old releases need of a new one is read from a sample of
them, and from those that the contracts name. Where two of those differ, the releases between them are searched.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import pairwise

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet

from ftenv.database.contracts import Coverage
from ftenv.database.database import Database
from ftenv.database.declared import Declared
from ftenv.maintain.mine.breakage import Breakage, Gap, Providers
from ftenv.maintain.mine.link import Linked, Linker, ReleaseFault, gather
from ftenv.maintain.mine.reach import ReachedUse
from ftenv.maintain.mine.release import always_holds
from ftenv.maintain.mine.requirements import with_indirect_requirements
from ftenv.maintain.mine.survey import Question, ReleaseNeeds
from ftenv.maintain.update.carried import ABOUT_A_NAME, Carried, answers_to, needs_name
from ftenv.maintain.update.gaps import Gaps, questions_of
from ftenv.maintain.update.readings import At, Readings
from ftenv.maintain.update.timeline import Timeline

_NO_NEEDS = ReleaseNeeds({}, {}, {})


class ContractExtender:
    """`declared` has the requirements of every release, old and new."""

    def __init__(
        self, database: Database, declared: Mapping[str, Declared], readings: Readings, step: Callable[[str], None]
    ) -> None:
        self._readings = readings
        self._timelines = readings.timelines
        self._step = step
        self._users = _packages_with_needs(database.coverage, self._timelines)
        self._releases = {package: timeline.releases for package, timeline in self._timelines.items()}
        self._unread = {package: timeline.mined.unread for package, timeline in self._timelines.items()}
        self._providers = Providers(self._releases, self._unread, readings.owners, lambda _: None)
        direct = {user: _requirements(declared.get(user), self._timelines[user]) for user in self._users}
        self._declared = with_indirect_requirements(direct, self._releases)
        self._gaps = Gaps(readings)
        self._found: dict[At, list[ReleaseFault]] = {}
        """All faults of a new release, and those of an old one that begin with a new release of another package."""
        self._of_training: dict[At, dict[Breakage, ReleaseFault]] = {}
        """Those of an old release that ordinary training meets, whether or not a solver could install them."""

        step("Looking in the new releases for the names that contracts have")
        self._carried = Carried(database, readings, self._declared)

    def extend(self) -> dict[str, Linked]:
        samples = {(user, position) for user in self._users for position in self._timelines[user].samples}
        wanted = samples | self._carried.suspects
        while wanted:
            self._step(f"Reading what {len(wanted)} release(s) need")
            self._read(wanted)
            wanted = set(self._undecided())
        return {user: gather(user, self._all_faults(user), self._releases, self._unread) for user in self._timelines}

    def _read(self, releases: Collection[At]) -> None:
        readings = self._readings
        readings.read_needs(releases)
        self._read_imports(releases)

        needs: set[ReachedUse] = set()
        for release in releases:
            needs.update(readings.needs[release].ordinary, readings.needs[release].elsewhere)
        for by_reference in readings.when_imported.values():
            needs.update(*by_reference.values())
        self._gaps.ask_the_new(questions_of(needs))

        new = [(user, position) for user, position in releases if position in self._timelines[user].new]
        self._gaps.sample({question for release in new for question in self._new_questions(release)})
        self._gaps.search(questions_of(self._new_needs_of_training(new)))
        for release in releases:
            self._found[release] = self._link(release)

        unproven = {release: set(self._unproven(release)) for release in releases}
        self._gaps.search(set().union(*unproven.values()))
        for release in filter(unproven.get, releases):
            self._found[release] = self._link(release)

    def _unproven(self, release: At) -> Iterator[Question]:
        """Yield the questions by which an old release would block, on no better word than a contract for diagnosis.

        The range of such a contract may come from samples alone, and then be too wide.
        """
        proven = defaultdict[str, set[int]](set)
        for fault in self._carried.faults[self._base(release)]:
            if fault.blocks:
                proven[fault.breakage.name] |= fault.breakage.lacking
        for fault in self._found[release]:
            breakage = fault.breakage
            if not fault.blocks or breakage.kind not in ABOUT_A_NAME:
                continue
            if breakage.lacking.difference(self._timelines[breakage.provider].new, proven[breakage.name]):
                yield from (each for each in self._questions_of_training(release) if answers_to(each, breakage.name))

    def _questions_of_training(self, release: At) -> set[Question]:
        """Return what ordinary training asks, in the release itself and in what it imports."""
        needs = self._readings.needs[release]
        questions = questions_of(needs.ordinary)
        for middle, references in self._imports(needs).items():
            for position in self._timelines[middle].recent:
                for reference in references:
                    questions |= questions_of(self._readings.when_imported[middle, position][reference])
        return questions

    def _read_imports(self, releases: Iterable[At]) -> None:
        """Read what runs in the recent releases of other packages, when these releases import from them."""
        references = defaultdict[At, set[str]](set)
        for release in releases:
            for middle, imported in self._imports(self._readings.needs[release]).items():
                for position in self._timelines[middle].recent:
                    references[middle, position] |= imported
        self._readings.read_imports(references)

    def _imports(self, needs: ReleaseNeeds) -> dict[str, set[str]]:
        """Return the references that ordinary training imports, by their package."""
        references = defaultdict(set)
        for need in needs.ordinary:
            if need.kind == "import" and self._readings.owner(need.reference) in self._users:
                references[self._readings.owner(need.reference)].add(need.reference)
        return references

    def _base(self, release: At) -> At:
        """Return the old release that stands before a new one. If there is none, nothing is known at its position."""
        package, position = release
        base = self._timelines[package].base(position)
        return package, -1 if base is None else base

    def _new_questions(self, release: At) -> set[Question]:
        now = self._readings.needs[release]
        before = self._readings.needs.get(self._base(release), _NO_NEEDS)
        return questions_of({*now.ordinary, *now.elsewhere} - {*before.ordinary, *before.elsewhere})

    def _new_needs_of_training(self, new_releases: Iterable[At]) -> Iterator[ReachedUse]:
        """Yield the needs that may block, and that no contract can know of."""
        when_imported = self._readings.when_imported
        for release in new_releases:
            now = self._readings.needs[release]
            before = self._readings.needs.get(self._base(release), _NO_NEEDS)
            yield from now.ordinary.keys() - before.ordinary.keys()
            imported_before = self._imports(before)
            for middle, references in self._imports(now).items():
                for reference in references - imported_before.get(middle, set()):
                    for position in self._timelines[middle].recent:
                        yield from when_imported[middle, position][reference]

        for middle in self._users:
            for position in self._timelines[middle].new:
                earlier = when_imported[self._base((middle, position))]
                for reference, needs in when_imported[middle, position].items():
                    yield from needs.keys() - earlier.get(reference, {}).keys()

    def _link(self, release: At) -> list[ReleaseFault]:
        user, position = release
        is_new = position in self._timelines[user].new
        known = self._carried.faults[self._base(release)]
        only_sampled = self._new_questions(release) - self._questions_of_training(release)

        @cache
        def gap_of(question: Question) -> Gap | None:
            return self._gaps.gap(question, None if question in only_sampled else known)

        import_needs = {}
        for middle in self._users:
            timeline = self._timelines[middle]
            recent = timeline.recent
            read = self._readings.when_imported
            import_needs[middle] = [read[middle, at] if at in recent else {} for at in range(len(timeline.releases))]

        linker = Linker(user, replace(self._providers, gap_of=gap_of), import_needs, self._declared)
        needs = self._readings.needs[release]
        needs = replace(needs, declared={**self._declared[user][position], **needs.declared})
        if is_new:
            return [*self._inherited(release), *linker.faults(needs)]
        of_training = linker.faults(replace(needs, elsewhere={}))
        self._of_training[release] = {each.breakage: each for each in of_training if self._begins_anew(each.breakage)}
        return [fault for fault in linker.faults(needs) if self._begins_anew(fault.breakage)]

    def _inherited(self, release: At) -> Iterator[ReleaseFault]:
        """Yield the faults inside other packages' old releases that a new release has, as the one before it did."""
        user, position = release
        declared = self._declared[user][position]
        for fault in self._carried.faults[self._base(release)]:
            breakage = fault.breakage
            middle = self._readings.owner(fault.module)
            if middle == user or not fault.blocks or not self._providers.can_resolve(breakage, declared):
                continue
            if breakage.kind == "undeclared" and breakage.provider in declared:
                continue
            if self._still_reaches(release, middle, breakage):
                yield fault

    def _still_reaches(self, release: At, middle: str, breakage: Breakage) -> bool:
        """Return whether a new release imports what leads to the breakage. One release in the middle stands for all."""
        now = self._imports(self._readings.needs[release]).get(middle, set())
        before = self._imports(self._readings.needs[self._base(release)]).get(middle, set())
        files = self._timelines[middle].files
        broken = files.keys() & dict(breakage.condition).get(middle, files.keys())
        if before <= now or not broken:
            return True
        witness = (middle, max(broken))
        self._readings.read_imports({witness: before | now})

        def reach(references: set[str]) -> bool:
            return any(needs_name(self._readings.when_imported[witness][each], breakage.name) for each in references)

        return reach(now) or not reach(before)

    def _begins_anew(self, breakage: Breakage) -> bool:
        return any(self._timelines[package].begins_anew(positions) for package, positions in breakage.condition)

    def _old_and_read(self, user: str) -> list[int]:
        return sorted(position for package, position in self._of_training if package == user)

    def _undecided(self) -> Iterator[At]:
        """Yield the middle of each stretch of old releases where a fault that could block begins or ends."""
        for user in self._users:
            timeline = self._timelines[user]
            for first, last, middle in timeline.stretches([*self._old_and_read(user), *timeline.new]):
                if first in timeline.new or last in timeline.new:
                    continue
                differing = self._of_training[user, first].keys() ^ self._of_training[user, last].keys()
                between = self._declared[user][first + 1 : last]
                if any(self._providers.can_resolve(each, declared) for each in differing for declared in between):
                    yield user, middle

    def _all_faults(self, user: str) -> list[list[ReleaseFault]]:
        """Return the faults of each release. One that was not read has those that both its neighbours have."""
        positions = range(len(self._timelines[user].releases))
        faults = [[*self._carried.faults[user, at], *self._found.get((user, at), ())] for at in positions]
        for first, last in pairwise(self._old_and_read(user)):
            earlier = self._of_training[user, first]
            shared = [fault for breakage, fault in self._of_training[user, last].items() if breakage in earlier]
            for position in range(first + 1, last):
                if (user, position) in self._found:
                    continue
                declared = self._declared[user][position]
                for fault in shared:
                    blocks = self._providers.can_resolve(fault.breakage, declared)
                    faults[position].append(fault._replace(blocks=blocks))
        return faults


def _packages_with_needs(coverage: Coverage, timelines: Collection[str]) -> list[str]:
    """Leave out those that are only looked up in."""
    return [package for package in timelines if coverage.packages[package].within != ()]


def _requirements(declared: Declared | None, timeline: Timeline) -> list[dict[str, SpecifierSet]]:
    """Return what each release requires, as the miner would read it from the release itself."""
    requirements: list[dict[str, SpecifierSet]] = [{} for _ in timeline.releases]
    if declared is None:
        return requirements
    for need in declared.requires:
        if need.under or (need.marker and not always_holds(Marker(need.marker))):
            continue
        for version, limits in zip(timeline.releases, requirements, strict=True):
            if declared.includes(need.releases, version):
                limits[need.name] = limits.get(need.name, SpecifierSet()) & need.specifier
    return requirements
