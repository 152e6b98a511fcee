"""Mining every covered release: what each needs, what each has, and where the two part."""

import datetime
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

from packaging.specifiers import SpecifierSet
from pypi_simple import PyPISimple

from ftenv.database.contracts import Contract, Coverage, Mined
from ftenv.maintain.mine.archive import Published, published
from ftenv.maintain.mine.guards import Condition, both
from ftenv.maintain.mine.link import Key, Linker, lack
from ftenv.maintain.mine.reach import Need, Needs
from ftenv.maintain.mine.survey import Needed, Question, Survey

T = TypeVar("T")
Step = Callable[[str], None]


def mine(coverage: Coverage, index: PyPISimple, cache: Path, step: Step) -> dict[str, tuple[Mined, list[Contract]]]:
    """For each package: its releases with the contracts that block a lock, and those that serve diagnosis."""
    files = {name: published(index, name, covered.since) for name, covered in coverage.packages.items()}
    pool = ProcessPoolExecutor(mp_context=get_context("spawn"))
    try:
        return _Miner(coverage, files, cache, pool, step).run()
    finally:
        pool.shutdown(cancel_futures=True)


class _Miner:
    def __init__(
        self, coverage: Coverage, files: Mapping[str, Sequence[Published]], cache: Path, pool: Executor, step: Step
    ) -> None:
        self._coverage, self._files, self._pool, self._step = coverage, files, pool, step
        self._releases = {name: tuple(file.version for file in each) for name, each in files.items()}
        self._survey, self._owners = Survey(coverage, self._releases, cache), coverage.owners()

    def run(self) -> dict[str, tuple[Mined, list[Contract]]]:
        packages = self._coverage.packages
        followed = [name for name, covered in packages.items() if covered.within != ()]
        own = {name: self._each(name, "what it needs", self._survey.needs) for name in followed}
        for _ in range(2):  # as deep as trl, transformers, huggingface-hub
            own = {name: [self._with_brought(needed, own) for needed in each] for name, each in own.items()}
        imports = self._by_owner(
            need for each in own.values() for needed in each for need in needed.ordinary if need.kind == "import"
        )
        further = {
            name: self._each(
                name,
                "what others import from it",
                partial(self._survey.needs_when_imported, sorted({need.reference for need in imports[name]})),
            )
            for name in followed
        }
        needs = {need for each in own.values() for one in each for need in (*one.ordinary, *one.elsewhere)}
        needs |= {need for each in further.values() for one in each for found in one.values() for need in found}
        lacking = dict(self._lacking(needs))
        return {name: self._linked(name, own, further, lacking) for name in packages}

    def _with_brought(self, needed: Needed, own: Mapping[str, list[Needed]]) -> Needed:
        """Counts as declared what every allowed release of a declared package requires."""
        brought: set[str] = set()
        for name, limit in ({"torch": SpecifierSet()} | dict(needed.declared)).items():
            pairs = zip(self._releases.get(name, ()), own.get(name, ()), strict=False)
            if allowed := [set(other.declared) for version, other in pairs if version in limit]:
                brought |= set.intersection(*allowed)
        return replace(needed, declared=dict.fromkeys(brought, SpecifierSet()) | dict(needed.declared))

    def _each(self, package: str, what: str, ask: Callable[[Published], T]) -> list[T]:
        files, answers = self._files[package], []
        for number, answer in enumerate(self._pool.map(ask, files, chunksize=4), 1):
            answers.append(answer)
            if number % 20 == 0 or number == len(files):
                self._step(f"{package}: {what}: {number} of {len(files)} releases")
        return answers

    def _by_owner(self, needs: Iterable[Need]) -> Mapping[str, set[Need]]:
        found = defaultdict(set)
        for need in needs:
            if need.reference:
                found[self._owner(need)].add(need)
        return found

    def _owner(self, need: Need) -> str:
        return self._owners[need.reference.partition(":")[0].partition(".")[0]]

    def _lacking(self, needs: Iterable[Need]) -> Iterator[tuple[Question, tuple[str, frozenset[int]]]]:
        asked = self._by_owner(needs)
        for package in self._coverage.packages:
            questions = sorted({(need.reference, need.keyword) for need in asked[package]})
            replies = self._each(package, "what it has", partial(self._survey.replies, questions))
            for question, across in zip(questions, zip(*replies, strict=True), strict=False):
                if found := lack(question, across):
                    yield question, found

    def _linked(
        self,
        package: str,
        own: Mapping[str, list[Needed]],
        further: Mapping[str, list[dict[str, Needs]]],
        lacking: Mapping[Question, tuple[str, frozenset[int]]],
    ) -> tuple[Mined, list[Contract]]:
        blocking, rest = (Linker(package, self._releases, self._owners, lacking) for _ in range(2))
        passed_on: dict[tuple[str, Condition], _Broken] = {}
        for release, needed in enumerate(own.get(package, ())):
            for need, at in needed.elsewhere.items():
                for key in rest.broken(need, needed.declared):
                    if key[0] != "undeclared":
                        rest.add(release, key, at)
            through: _Broken = {}
            for need, at in needed.ordinary.items():
                for key in blocking.broken(need, needed.declared):
                    (blocking if blocking.can_resolve(key, needed.declared) else rest).add(release, key, at)
                if need.kind == "import" and (middle := self._owner(need)) in further:
                    if (need.reference, need.condition) not in passed_on:
                        passed_on[need.reference, need.condition] = _through(blocking, need, middle, own, further)
                    for found, (releases, place) in passed_on[need.reference, need.condition].items():
                        through[found] = releases | through.get(found, (frozenset(), ""))[0], place
            for (middle, (kind, name, needs, condition)), (releases, at) in through.items():
                key = kind, name, needs, both(condition, frozenset({(middle, releases)}))
                if blocking.can_resolve(key, needed.declared) and not (
                    kind == "undeclared" and needs in needed.declared
                ):
                    blocking.add(release, key, at)
        files = self._files[package]
        mined = Mined(
            read=datetime.date.today(),
            releases={file.version: file.released for file in files},
            yanked=tuple(file.version for file in files if file.yanked),
            contracts=tuple(blocking.contracts()),
        )
        return mined, rest.contracts(blocking)


_Broken = dict[tuple[str, Key], tuple[frozenset[int], str]]
"""By the package in the middle and what breaks in it: its releases in which that happens, and where."""


def _through(
    linker: Linker,
    need: Need,
    middle: str,
    own: Mapping[str, list[Needed]],
    further: Mapping[str, list[dict[str, Needs]]],
) -> _Broken:
    """What breaks inside `middle` when the linker's package imports from it."""
    found: _Broken = {}
    for release, (needed, imported) in enumerate(zip(own[middle], further[middle], strict=True)):
        for inner, at in imported[need.reference].items():
            for kind, name, needs, condition in linker.broken(inner, needed.declared):
                key = kind, name, needs, both(condition, need.condition)
                if linker.can_resolve(key, needed.declared):
                    found[middle, key] = found.get((middle, key), (frozenset(), ""))[0] | {release}, at
    return found
