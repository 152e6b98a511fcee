"""The database's contracts, carried over to the new releases of the packages that they depend on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ftenv.database.contracts import Contract
from ftenv.database.database import Database
from ftenv.maintain.mine.breakage import Breakage
from ftenv.maintain.mine.link import ReleaseFault
from ftenv.maintain.mine.reach import Needs
from ftenv.maintain.mine.requirements import DeclaredByRelease
from ftenv.maintain.mine.survey import Question
from ftenv.maintain.update.readings import At, Readings, lacks

ABOUT_A_NAME = ("import", "attribute", "keyword")


class Carried:
    """Each contract's name is put to the new releases, which may have it back, or may have lost it."""

    def __init__(self, database: Database, readings: Readings, declared: DeclaredByRelease) -> None:
        self._readings = readings
        self._timelines = readings.timelines
        self._declared = declared
        self.faults = defaultdict[At, list[ReleaseFault]](list)
        """Those of each old release."""
        self.suspects: set[At] = set()
        """The first and last of each run of old releases that use a name which a new release has lost."""

        contracts = [*database.contracts, *database.other_contracts]
        self._questions = self._ask_for_names(contracts)
        self._read_modules_in_the_middle(contracts)
        for contract in database.contracts:
            self._carry(contract, blocks=True)
        for contract in database.other_contracts:
            self._carry(contract, blocks=False)

    def _ask_for_names(self, contracts: Iterable[Contract]) -> dict[str, Question]:
        names = {(each.needs, each.name) for each in contracts if each.kind in ABOUT_A_NAME}
        edges = {package: timeline.edge for package, timeline in self._timelines.items() if timeline.new}
        modules = defaultdict[str, set[str]](set)
        releases = [(package, position) for package, edge in edges.items() for position in edge]
        for (package, _), found in self._readings.read_modules(releases).items():
            modules[package] |= found

        questions = {}
        asked = []
        for package, name in names:
            if package in edges:
                questions[name] = _question_for(name, modules[package])
                asked += [(questions[name], position) for position in edges[package]]
        self._readings.ask(asked)
        return questions

    def _read_modules_in_the_middle(self, contracts: Iterable[Contract]) -> None:
        references = defaultdict(set)
        for contract in contracts:
            middle = self._readings.owner(contract.at)
            if middle != contract.user:
                for position in self._timelines[middle].edge:
                    references[middle, position].add(f"{contract.at}:")
        self._readings.read_imports(references)

    def _carry(self, contract: Contract, *, blocks: bool) -> None:
        positions = {}
        for package, spans in contract.when.items():
            timeline = self._timelines[package]
            old = timeline.old_positions(spans)
            positions[package] = old if package == contract.user else timeline.continued(old)
        users = positions.pop(contract.user)
        middle = self._readings.owner(contract.at)
        if middle in positions:
            positions[middle] -= self._mended_in_the_middle(contract, middle)

        lost: set[int] = set()
        if contract.kind in ABOUT_A_NAME and contract.needs in positions and contract.name in self._questions:
            lost, regained = self._changes(contract)
            positions[contract.needs] -= regained
        faults = [_fault(contract, positions, blocks=blocks)]
        if lost:
            # A guard may keep the use from the new release, so it blocks only once the user's code has been read.
            positions[contract.needs] |= lost
            faults.append(_fault(contract, positions, blocks=False))
            self._suspect(contract.user, users)
        for position in users:
            self.faults[contract.user, position] += faults

    def _changes(self, contract: Contract) -> tuple[set[int], set[int]]:
        """Return the new releases that have lost the name, and those that may have it back."""
        timeline = self._timelines[contract.needs]
        replies = self._readings.replies[self._questions[contract.name]]
        lost = set()
        regained = set()
        for position in timeline.new:
            base = timeline.base(position)
            before = None if base is None else replies[base]
            now = replies[position]
            if lacks(now) and not lacks(before):
                lost.add(position)
            elif now is True or (lacks(before) and not lacks(now)):
                regained.add(position)
        return lost, regained

    def _mended_in_the_middle(self, contract: Contract, middle: str) -> set[int]:
        """Return the new releases of the package in the middle that no longer have the need."""
        timeline = self._timelines[middle]

        def has_the_need(position: int) -> bool:
            if contract.kind == "undeclared" and contract.needs in self._declared[middle][position]:
                return False
            return needs_name(self._readings.when_imported[middle, position][f"{contract.at}:"], contract.name)

        mended = set()
        for position in timeline.new:
            base = timeline.base(position)
            if base is not None and has_the_need(base) and not has_the_need(position):
                mended.add(position)
        return mended

    def _suspect(self, user: str, positions: frozenset[int]) -> None:
        for position in positions.intersection(self._timelines[user].files):
            if position - 1 not in positions or position + 1 not in positions:
                self.suspects.add((user, position))


def answers_to(question: Question, name: str) -> bool:
    """Return whether a release that lacks `name` lacks what the question asks for."""
    if question.keyword:
        return question.name == name
    return f"{question.name}.".startswith(f"{name}.")


def needs_name(needs: Needs, name: str) -> bool:
    return any(answers_to(Question(need.reference, need.keyword), name) for need in needs)


def _fault(contract: Contract, positions: Mapping[str, frozenset[int]], *, blocks: bool) -> ReleaseFault:
    breakage = Breakage(contract.kind, contract.name, contract.needs, frozenset(positions.items()))
    return ReleaseFault(breakage, contract.at, blocks)


def _question_for(name: str, modules: set[str]) -> Question:
    """Return the question that a contract's name stands for. The name does not say where its module ends."""
    dotted, _, keyword = name.removesuffix("=)").partition("(")
    parts = dotted.split(".")
    length = len(parts)
    while length > 1 and ".".join(parts[:length]) not in modules:
        length -= 1
    return Question(f"{'.'.join(parts[:length])}:{'.'.join(parts[length:])}", keyword)
