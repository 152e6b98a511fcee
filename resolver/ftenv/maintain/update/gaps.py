"""Which releases lack a name, found without asking all of them."""

from collections.abc import Collection, Iterable, Sequence

from ftenv.maintain.mine.breakage import Breakage, Gap, find_gap
from ftenv.maintain.mine.link import ReleaseFault
from ftenv.maintain.mine.reach import ReachedUse
from ftenv.maintain.mine.survey import Question, Reply
from ftenv.maintain.update.carried import ABOUT_A_NAME, answers_to
from ftenv.maintain.update.readings import Readings, lacks


def questions_of(needs: Iterable[ReachedUse]) -> set[Question]:
    return {Question(need.reference, need.keyword) for need in needs if need.kind != "version"}


class Gaps:
    def __init__(self, readings: Readings) -> None:
        self._readings = readings
        self._searched: set[Question] = set()

    def ask_the_new(self, questions: Iterable[Question]) -> None:
        """Ask the new releases. For the old ones, the contracts have the answer."""
        edges = {package: timeline.edge for package, timeline in self._readings.timelines.items()}
        self._readings.ask((each, position) for each in questions for position in edges.get(self._package(each), ()))

    def sample(self, questions: Iterable[Question]) -> None:
        """Ask the new releases, and a few old ones."""
        samples = {package: timeline.samples for package, timeline in self._readings.timelines.items()}
        self._readings.ask((each, position) for each in questions for position in samples.get(self._package(each), ()))

    def search(self, questions: Collection[Question]) -> None:
        """Ask the samples, and then halve each stretch whose ends differ, until the very release is known."""
        timelines = self._readings.timelines
        wanted = {question for question in questions if self._package(question) in timelines} - self._searched
        self._searched |= wanted
        self.sample(wanted)
        while True:
            middles = []
            for question in wanted:
                replies = self._readings.replies[question]
                for first, last, middle in timelines[self._package(question)].stretches(replies):
                    if replies[first] != replies[last]:
                        middles.append((question, middle))
            if not middles:
                return
            self._readings.ask(middles)

    def gap(self, question: Question, known: Sequence[ReleaseFault] | None) -> Gap | None:
        """`known` has the faults of an old release that asks the same question. Without one, the replies decide."""
        if self._package(question) not in self._readings.timelines:
            return None
        if known is not None and question not in self._searched:
            return self._continued(question, known)

        replies = self._filled_in(question)
        # A search passes over a short gap between two samples. A contract that blocks is exact, and may have it.
        for breakage in self._about(question, [fault for fault in known or () if fault.blocks]):
            for position in breakage.lacking - self._readings.replies[question].keys():
                if not lacks(replies[position]):
                    replies[position] = breakage.name
        return find_gap(question, replies)

    def _about(self, question: Question, faults: Iterable[ReleaseFault]) -> list[Breakage]:
        """Return the breakages that tell of releases which lack what is asked for."""
        package = self._package(question)
        breakages = [fault.breakage for fault in faults if fault.breakage.provider == package]
        return [each for each in breakages if each.kind in ABOUT_A_NAME and answers_to(question, each.name)]

    def _filled_in(self, question: Question) -> list[Reply]:
        """Return a reply for each release. One that was not asked lacks the name if either neighbour does."""
        replies = self._readings.replies[question]
        filled: list[Reply] = []
        for position in range(len(self._readings.timelines[self._package(question)].releases)):
            before = max((asked for asked in replies if asked <= position), default=None)
            after = min((asked for asked in replies if asked >= position), default=None)
            around = [replies[asked] for asked in (before, after) if asked is not None]
            filled.append(max(around, key=lacks, default=None))
        return filled

    def _continued(self, question: Question, known: Sequence[ReleaseFault]) -> Gap | None:
        """Return the gap that the contracts give among the old releases, and the replies among the new."""
        new = self._readings.timelines[self._package(question)].new
        replies = self._readings.replies[question]
        names = []
        positions: set[int] = set()
        for breakage in self._about(question, known):
            names.append(breakage.name)
            positions.update(breakage.lacking.difference(new))
        if not names and True not in replies.values():
            return None

        for position in new:
            reply = replies[position]
            if lacks(reply):
                names.append(reply if isinstance(reply, str) else question.name)
                positions.add(position)
        return Gap(max(names, key=len), frozenset(positions)) if positions else None

    def _package(self, question: Question) -> str:
        return self._readings.owner(question.reference)
