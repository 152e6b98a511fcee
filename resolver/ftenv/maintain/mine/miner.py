"""Mining every covered release: what each needs, what each has, and where the two part."""

import datetime
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from pypi_simple import PyPISimple

from ftenv.database.contracts import Contract, Coverage, Mined
from ftenv.maintain.mine.archive import Published, published, thinned
from ftenv.maintain.mine.breakage import Gap, Providers, find_gap
from ftenv.maintain.mine.link import ImportNeeds, Linker, OwnNeeds
from ftenv.maintain.mine.reach import ReachedUse
from ftenv.maintain.mine.references import top_module_of
from ftenv.maintain.mine.requirements import with_indirect_requirements
from ftenv.maintain.mine.survey import Question, Survey
from ftenv.maintain.mine.workers import worker_pool

T = TypeVar("T")
_RELEASES_PER_STEP = 20


def mine(
    coverage: Coverage, index: PyPISimple, cache: Path, step: Callable[[str], None]
) -> dict[str, tuple[Mined, list[Contract]]]:
    """Return each package's releases with the contracts that block a lock, and those that only serve diagnosis."""
    files = {package: published(index, package, covered.since) for package, covered in coverage.packages.items()}
    with worker_pool() as pool:
        return _Miner(coverage, files, cache, pool, step).run()


class _Miner:
    def __init__(
        self,
        coverage: Coverage,
        files: Mapping[str, Sequence[Published]],
        cache: Path,
        pool: Executor,
        step: Callable[[str], None],
    ) -> None:
        self._coverage = coverage
        self._files = {name: thinned(files[name], covered.lasted_days) for name, covered in coverage.packages.items()}
        self._unread = {
            package: tuple(file.version for file in files[package] if file not in read)
            for package, read in self._files.items()
        }
        self._pool = pool
        self._step = step
        self._owners = coverage.owners()
        self._releases = {package: tuple(file.version for file in read) for package, read in self._files.items()}
        self._survey = Survey(coverage, self._releases, cache)

    def run(self) -> dict[str, tuple[Mined, list[Contract]]]:
        own_needs = self._find_own_needs()
        import_needs = self._find_import_needs(own_needs)
        gaps = self._find_gaps(own_needs, import_needs)
        providers = Providers(self._releases, self._unread, self._owners, gaps.get)
        declared = {package: [release.declared for release in releases] for package, releases in own_needs.items()}

        results = {}
        for package, files in self._files.items():
            linked = Linker(package, providers, import_needs, declared).link(own_needs.get(package, ()))
            mined = Mined(
                read=datetime.date.today(),
                releases={file.version: file.released for file in files},
                unread=self._unread[package],
                yanked=tuple(file.version for file in files if file.yanked),
                contracts=tuple(linked.blocking),
            )
            results[package] = (mined, linked.for_diagnosis)
        return results

    def _find_own_needs(self) -> OwnNeeds:
        own_needs = {}
        for package, covered in self._coverage.packages.items():
            is_only_looked_up_in = covered.within == ()
            if not is_only_looked_up_in:
                own_needs[package] = self._ask_each_release(package, "what it needs", self._survey.needs)

        direct = {package: [release.declared for release in releases] for package, releases in own_needs.items()}
        for package, requirements in with_indirect_requirements(direct, self._releases).items():
            pairs = zip(own_needs[package], requirements, strict=True)
            own_needs[package] = [replace(release, declared=declared) for release, declared in pairs]
        return own_needs

    def _find_import_needs(self, own_needs: OwnNeeds) -> ImportNeeds:
        imported = defaultdict(set)
        for releases in own_needs.values():
            for release in releases:
                for need in release.ordinary:
                    if need.kind == "import":
                        imported[self._provider_of(need)].add(need.reference)

        import_needs = {}
        for package in own_needs:
            ask = partial(self._survey.needs_when_imported, sorted(imported[package]))
            import_needs[package] = self._ask_each_release(package, "what others import from it", ask)
        return import_needs

    def _find_gaps(self, own_needs: OwnNeeds, import_needs: ImportNeeds) -> dict[Question, Gap]:
        """Ask every release for all that is needed of its package."""
        asked = defaultdict(set)
        for need in set(_every_need(own_needs, import_needs)):
            if need.kind != "version":
                asked[self._provider_of(need)].add(Question(need.reference, need.keyword))

        gaps = {}
        for package in self._coverage.packages:
            questions = sorted(asked[package])
            ask = partial(self._survey.replies, questions)
            replies_by_release = self._ask_each_release(package, "what it has", ask)
            for number, question in enumerate(questions):
                gap = find_gap(question, [replies[number] for replies in replies_by_release])
                if gap:
                    gaps[question] = gap
        return gaps

    def _provider_of(self, need: ReachedUse) -> str:
        return self._owners[top_module_of(need.reference)]

    def _ask_each_release(self, package: str, what: str, ask: Callable[[Published], T]) -> list[T]:
        """Return the answer of each release, oldest first. `what` names the question in the progress."""
        files = self._files[package]
        answers = []
        for answer in self._pool.map(ask, files, chunksize=4):
            answers.append(answer)
            done = len(answers)
            if done % _RELEASES_PER_STEP == 0 or done == len(files):
                self._step(f"{package}: {what}: {done} of {len(files)} releases")
        return answers


def _every_need(own_needs: OwnNeeds, import_needs: ImportNeeds) -> Iterator[ReachedUse]:
    for package, releases in own_needs.items():
        for release in releases:
            yield from release.ordinary
            yield from release.elsewhere
        for needs_by_reference in import_needs[package]:
            for needs in needs_by_reference.values():
                yield from needs
