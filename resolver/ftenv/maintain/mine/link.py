"""Joining what releases need with what releases have, into contracts over ranges."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import cast

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.database.contracts import Contract, Kind
from ftenv.maintain.mine.guards import ABSENT, NEVER, Condition, both
from ftenv.maintain.mine.reach import Need
from ftenv.maintain.mine.survey import Question, Reply

Key = tuple[Kind, str, str, Condition]
"""The kind, the name, the package that should provide it, and when it is broken."""


@dataclass
class Linker:
    """Collects the broken needs of one package's releases."""

    user: str
    releases: Mapping[str, tuple[Version, ...]]
    owners: Mapping[str, str]
    lacking: Mapping[Question, tuple[str, frozenset[int]]]
    _users: dict[Key, set[int]] = field(default_factory=lambda: defaultdict(set))
    _places: dict[Key, str] = field(default_factory=dict)

    def broken(self, need: Need, declared: Mapping[str, SpecifierSet]) -> Iterator[Key]:
        """Each way in which `need` can fail. `declared` is what the package that has it requires."""
        if need.kind == "version":
            package, refused = min(need.condition, key=lambda pair: (ABSENT not in pair[1], pair[0]))
            accepted = frozenset(range(len(self.releases[package]))) - refused
            if accepted:
                wanted = " or ".join(map(str, spans(accepted, self.releases[package], closed=False)))
                yield "version", f"{package}{wanted}", package, need.condition
            return
        top = need.reference.partition(":")[0].partition(".")[0]
        package = self.owners[top]
        if lack := self.lacking.get((need.reference, need.keyword)):
            condition = both(need.condition, frozenset({(package, lack[1])}))
            if condition != NEVER:
                yield cast("Kind", need.kind), lack[0], package, condition
        is_checked = ABSENT not in dict(need.condition).get(package, {ABSENT})
        # Every lock has torch.
        if need.kind == "import" and not is_checked and package not in (*declared, "torch", self.user):
            yield "undeclared", top, package, frozenset(pair for pair in need.condition if pair[0] != package)

    def can_resolve(self, key: Key, declared: Mapping[str, SpecifierSet]) -> bool:
        """Whether a solver could install the broken combination."""
        return all(
            any(self.releases[package][index] in declared.get(package, SpecifierSet()) for index in chosen - {ABSENT})
            for package, chosen in key[3]
        )

    def add(self, release: int, key: Key, at: str) -> None:
        kind, name, package, condition = key
        installed = {other: chosen - {ABSENT} for other, chosen in condition}
        # Every lock has some torch, so a condition that only asks for that says nothing.
        if package != "torch" and len(installed.get("torch", ())) == len(self.releases.get("torch", ())):
            installed.pop("torch", None)
        if release in installed.pop(self.user, {release}) and all(installed.values()):
            key = kind, name, package, frozenset(installed.items())
            self._users[key].add(release)
            self._places[key] = at  # releases come oldest first, so this ends as the newest one's

    def contracts(self, *others: "Linker") -> list[Contract]:
        """Leaves out what a wider contract says already, here or in `others`."""
        alike = defaultdict(list)
        for linker in (self, *others):
            for key, users in linker._users.items():
                alike[key[0] == "undeclared", *key[1:3]].append((key, users, linker is self))
        found = []
        for key, users in self._users.items():
            kind, name, package, condition = key
            own = set(users)
            for other, theirs, is_here in alike[kind == "undeclared", name, package]:
                is_first = not is_here or other[3] != condition or other[0] > kind
                if is_first and both(other[3], condition) == condition:
                    own -= theirs
            if own:
                when = {self.user: spans(own, self.releases[self.user], closed=True)}
                for each, chosen in sorted(condition, key=lambda pair: (pair[0] == package, pair[0])):
                    when[each] = spans(chosen, self.releases[each], closed=False)
                found.append(Contract(kind, name, package, self._places[key], when))
        return sorted(found, key=lambda each: (each.needs, each.name, each.kind, str(each.when)))


def lack(question: Question, replies: Sequence[Reply]) -> tuple[str, frozenset[int]] | None:
    """The name that is missing, and the releases that lack it.

    A name that no release has is taken to be made in some way that cannot be read.
    """
    without = frozenset(index for index, reply in enumerate(replies) if reply not in (True, None))
    if not without or True not in replies:
        return None
    reference, keyword = question
    if keyword:
        return f"{reference.replace(':', '.').removesuffix('.__init__')}({keyword}=)", without
    return max((reply for reply in replies if isinstance(reply, str)), key=len), without


def spans(chosen: frozenset[int] | set[int], releases: Sequence[Version], *, closed: bool) -> tuple[SpecifierSet, ...]:
    """Runs of releases as ranges. Unless `closed`, one that reaches an end of `releases` goes on past it."""
    found = []
    for is_chosen, run in groupby(range(len(releases)), chosen.__contains__):
        if is_chosen:
            indexes = list(run)
            first, after = indexes[0], indexes[-1] + 1
            low = [f">={releases[first]}"] if first or closed else []
            high = [f"<{releases[after]}"] if after < len(releases) else [f"<={releases[-1]}"] * closed
            found.append(SpecifierSet(",".join(low + high)))
    return tuple(found)
