"""Which releases lack a name, found without asking all of them."""

from collections.abc import Collection, Iterable, Sequence

from ftenv.maintain.mine.breakage import Gap, find_gap
from ftenv.maintain.mine.link import Fault
from ftenv.maintain.mine.reach import ReachedUse
from ftenv.maintain.mine.survey import Question, Reply
from ftenv.maintain.update.carried import ABOUT_A_NAME, answers_to
from ftenv.maintain.update.library import Library, lacks


def questions_of(needs: Iterable[ReachedUse]) -> set[Question]:
    return {Question(need.reference, need.keyword) for need in needs if need.kind != "version"}


class Gaps:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._searched: set[Question] = set()

    def ask_the_new(self, questions: Iterable[Question]) -> None:
        """Ask the new releases. For the old ones, the contracts have the answer."""
        edges = {package: timeline.edge for package, timeline in self._library.timelines.items()}
        self._library.ask((each, position) for each in questions for position in edges.get(self._package(each), ()))

    def sample(self, questions: Iterable[Question]) -> None:
        """Ask the new releases, and a few old ones."""
        samples = {package: timeline.samples for package, timeline in self._library.timelines.items()}
        self._library.ask((each, position) for each in questions for position in samples.get(self._package(each), ()))

    def search(self, questions: Collection[Question]) -> None:
        """Ask the samples, and then halve each stretch whose ends differ, until the very release is known."""
        timelines = self._library.timelines
        wanted = {question for question in questions if self._package(question) in timelines} - self._searched
        self._searched |= wanted
        self.sample(wanted)
        while True:
            middles = []
            for question in wanted:
                replies = self._library.replies[question]
                for first, last, middle in timelines[self._package(question)].stretches(replies):
                    if replies[first] != replies[last]:
                        middles.append((question, middle))
            if not middles:
                return
            self._library.ask(middles)

    def gap(self, question: Question, known: Sequence[Fault] | None) -> Gap | None:
        """`known` has the faults of an old release that asks the same question. Without one, the replies decide."""
        if self._package(question) not in self._library.timelines:
            return None
        if known is None or question in self._searched:
            return find_gap(question, self._filled_in(question))
        return self._continued(question, known)

    def _filled_in(self, question: Question) -> list[Reply]:
        """Return a reply for each release. One that was not asked lacks the name if either neighbour does."""
        replies = self._library.replies[question]
        filled: list[Reply] = []
        for position in range(len(self._library.timelines[self._package(question)].releases)):
            before = max((asked for asked in replies if asked <= position), default=None)
            after = min((asked for asked in replies if asked >= position), default=None)
            around = [replies[asked] for asked in (before, after) if asked is not None]
            filled.append(max(around, key=lacks, default=None))
        return filled

    def _continued(self, question: Question, known: Sequence[Fault]) -> Gap | None:
        """Return the gap that the contracts give among the old releases, and the replies among the new."""
        package = self._package(question)
        new = self._library.timelines[package].new
        replies = self._library.replies[question]
        names = []
        positions: set[int] = set()
        for fault in known:
            breakage = fault.breakage
            if breakage.provider == package and breakage.kind in ABOUT_A_NAME and answers_to(question, breakage.name):
                names.append(breakage.name)
                positions.update(dict(breakage.condition).get(package, frozenset()).difference(new))
        if not names and True not in replies.values():
            return None

        for position in new:
            reply = replies[position]
            if lacks(reply):
                names.append(reply if isinstance(reply, str) else question.name)
                positions.add(position)
        return Gap(max(names, key=len), frozenset(positions)) if positions else None

    def _package(self, question: Question) -> str:
        return self._library.owner(question.reference)
