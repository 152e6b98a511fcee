"""What has been read of the releases so far. Nothing is asked of a release twice."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import Executor
from functools import partial
from typing import TypeVar

from ftenv.maintain.mine.archive import Published
from ftenv.maintain.mine.reach import Needs
from ftenv.maintain.mine.references import top_module_of
from ftenv.maintain.mine.survey import Question, ReleaseNeeds, Reply, Survey
from ftenv.maintain.update.timeline import Timeline

T = TypeVar("T")
At = tuple[str, int]
"""A package, and the position of one of its releases."""


class Readings:
    def __init__(self, survey: Survey, timelines: Mapping[str, Timeline], pool: Executor) -> None:
        self.timelines = timelines
        self.owners = survey.coverage.owners()
        self.needs: dict[At, ReleaseNeeds] = {}
        self.when_imported = defaultdict[At, dict[str, Needs]](dict)
        """What a release needs besides, by the reference that is imported from it."""
        self.replies = defaultdict[Question, dict[int, Reply]](dict)
        """By the position of the release that gave it."""
        self._survey = survey
        self._pool = pool

    def owner(self, reference: str) -> str:
        return self.owners[top_module_of(reference)]

    def read_needs(self, releases: Iterable[At]) -> None:
        """Of a release that is not recent, only what ordinary training needs is read."""
        jobs: dict[At, Callable[[Published], ReleaseNeeds]] = {}
        for package, position in set(releases) - self.needs.keys():
            is_recent = position in self.timelines[package].recent
            jobs[package, position] = self._survey.needs if is_recent else self._survey.ordinary_needs
        self.needs |= self._run(jobs)

    def read_imports(self, references: Mapping[At, Collection[str]]) -> None:
        jobs = {}
        for release, wanted in references.items():
            unread = sorted(set(wanted) - self.when_imported[release].keys())
            if unread:
                jobs[release] = partial(self._survey.needs_when_imported, unread)
        for release, needs in self._run(jobs).items():
            self.when_imported[release] |= needs

    def read_modules(self, releases: Iterable[At]) -> dict[At, set[str]]:
        return self._run(dict.fromkeys(releases, self._survey.modules))

    def ask(self, questions: Iterable[tuple[Question, int]]) -> None:
        """Put each question to the release at that position, of the package that it is about."""
        asked = defaultdict[At, list[Question]](list)
        for question, position in sorted(set(questions)):
            package = self.owner(question.reference)
            if package in self.timelines and position not in self.replies[question]:
                asked[package, position].append(question)
        jobs = {release: partial(self._survey.replies, each) for release, each in asked.items()}
        for (package, position), replies in self._run(jobs).items():
            for question, reply in zip(asked[package, position], replies, strict=True):
                self.replies[question][position] = reply

    def _run(self, jobs: Mapping[At, Callable[[Published], T]]) -> dict[At, T]:
        """The packages take turns, so that two workers seldom parse the same file at once."""
        turns = {}
        counts = defaultdict[str, int](int)
        for package, position in sorted(jobs, reverse=True):
            turns[package, position] = counts[package]
            counts[package] += 1

        futures = {}
        for package, position in sorted(jobs, key=turns.__getitem__):
            file = self.timelines[package].files[position]
            futures[package, position] = self._pool.submit(jobs[package, position], file)
        return {release: future.result() for release, future in futures.items()}


def lacks(reply: Reply) -> bool:
    return reply not in (True, None)
