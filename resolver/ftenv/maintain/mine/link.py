"""Joining what one package's releases need with what the others have, into contracts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ftenv.database.contracts import Contract
from ftenv.maintain.mine.breakage import Breakage, Providers, allows_absence
from ftenv.maintain.mine.conditions import ReleasesByPackage, one_of
from ftenv.maintain.mine.contract_set import ContractSet
from ftenv.maintain.mine.reach import Needs, ReachedUse
from ftenv.maintain.mine.references import top_module_of
from ftenv.maintain.mine.requirements import DeclaredByRelease
from ftenv.maintain.mine.survey import ReleaseNeeds

OwnNeeds = Mapping[str, Sequence[ReleaseNeeds]]
"""For each release of each package, what its own entry points need."""
ImportNeeds = Mapping[str, Sequence[Mapping[str, Needs]]]
"""For each release of each package, what it needs besides when each reference is imported from it."""


class Linked(NamedTuple):
    blocking: list[Contract]
    """Those that break ordinary training, in a combination that a solver could install."""
    for_diagnosis: list[Contract]


class ReleaseFault(NamedTuple):
    """A breakage of one release."""

    breakage: Breakage
    module: str
    blocks: bool


def gather(
    user: str,
    faults_by_release: Iterable[Iterable[ReleaseFault]],
    releases: ReleasesByPackage,
    unread: ReleasesByPackage,
) -> Linked:
    """Return the contracts that the faults of each of the user's releases, oldest first, come to."""
    blocking = ContractSet(user, releases, unread)
    for_diagnosis = ContractSet(user, releases, unread)
    for position, faults in enumerate(faults_by_release):
        for fault in faults:
            contracts = blocking if fault.blocks else for_diagnosis
            contracts.add(position, fault.breakage, fault.module)
    return Linked(blocking.contracts(), for_diagnosis.contracts(already_told=blocking))


@dataclass
class _Occurrence:
    """Where a breakage is in a package in the middle: one that the user imports, and that needs a third."""

    positions: set[int] = field(default_factory=set)
    module: str = ""


_Indirect = dict[tuple[str, Breakage], _Occurrence]
"""By the package in the middle, and what breaks in it."""


class Linker:
    """Finds the contracts of the package `user`."""

    def __init__(self, user: str, providers: Providers, import_needs: ImportNeeds, declared: DeclaredByRelease) -> None:
        self._user = user
        self._providers = providers
        self._import_needs = import_needs
        self._declared = declared
        self._indirect_by_import: dict[ReachedUse, _Indirect] = {}

    def link(self, releases: Sequence[ReleaseNeeds]) -> Linked:
        faults = (self.faults(release) for release in releases)
        return gather(self._user, faults, self._providers.releases, self._providers.unread)

    def faults(self, release: ReleaseNeeds) -> Iterator[ReleaseFault]:
        """Yield each way in which one release of the user can break."""
        for need, module in release.elsewhere.items():
            for breakage in self._providers.breakages(need, self._user, release.declared):
                if breakage.kind != "undeclared":
                    yield ReleaseFault(breakage, module, blocks=False)
        for need, module in release.ordinary.items():
            for breakage in self._providers.breakages(need, self._user, release.declared):
                yield ReleaseFault(breakage, module, blocks=self._providers.can_resolve(breakage, release.declared))
        yield from self._indirect_faults(release)

    def _indirect_faults(self, release: ReleaseNeeds) -> Iterator[ReleaseFault]:
        """Yield what breaks inside the packages that the release imports from."""
        merged: _Indirect = {}
        for need in release.ordinary:
            if need.kind != "import":
                continue
            if need not in self._indirect_by_import:
                self._indirect_by_import[need] = self._broken_by_import(need)
            for key, occurrence in self._indirect_by_import[need].items():
                total = merged.setdefault(key, _Occurrence())
                total.positions |= occurrence.positions
                total.module = occurrence.module

        for (middle, inner), occurrence in merged.items():
            breakage = inner.only_when(one_of(middle, occurrence.positions))
            is_there = breakage.provider in release.declared or not allows_absence(
                breakage.condition, breakage.provider
            )
            if breakage.kind == "undeclared" and is_there:
                continue
            if self._providers.can_resolve(breakage, release.declared):
                yield ReleaseFault(breakage, occurrence.module, blocks=True)

    def _broken_by_import(self, need: ReachedUse) -> _Indirect:
        """Return what breaks inside another package when the user imports this from it."""
        middle = self._providers.owners[top_module_of(need.reference)]
        found: _Indirect = {}
        for position, needs_by_reference in enumerate(self._import_needs.get(middle, ())):
            declared = self._declared[middle][position]
            for inner_need, module in needs_by_reference.get(need.reference, {}).items():
                for inner in self._providers.breakages(inner_need, self._user, declared):
                    breakage = inner.only_when(need.condition)
                    if self._providers.can_resolve(breakage, declared):
                        occurrence = found.setdefault((middle, breakage), _Occurrence())
                        occurrence.positions.add(position)
                        occurrence.module = module
        return found
