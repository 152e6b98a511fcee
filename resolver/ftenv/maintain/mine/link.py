"""Joining what one package's releases need with what the others have, into contracts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ftenv.database.contracts import Contract
from ftenv.maintain.mine.breakage import Breakage, Providers, allows_absence
from ftenv.maintain.mine.conditions import one_of
from ftenv.maintain.mine.contract_set import ContractSet
from ftenv.maintain.mine.reach import Needs, ReachedUse
from ftenv.maintain.mine.references import top_module_of
from ftenv.maintain.mine.survey import ReleaseNeeds

OwnNeeds = Mapping[str, Sequence[ReleaseNeeds]]
"""For each release of each package, what its own entry points need."""
ImportNeeds = Mapping[str, Sequence[Mapping[str, Needs]]]
"""For each release of each package, what it needs besides when each reference is imported from it."""


class Linked(NamedTuple):
    blocking: list[Contract]
    """Those that break ordinary training, in a combination that a solver could install."""
    for_diagnosis: list[Contract]


@dataclass
class _Occurrence:
    """Where a breakage is in a package in the middle: one that the user imports, and that needs a third."""

    positions: set[int] = field(default_factory=set)
    module: str = ""


_Indirect = dict[tuple[str, Breakage], _Occurrence]
"""By the package in the middle, and what breaks in it."""


class Linker:
    """Finds the contracts of the package `user`."""

    def __init__(self, user: str, providers: Providers, own_needs: OwnNeeds, import_needs: ImportNeeds) -> None:
        self._user = user
        self._providers = providers
        self._own_needs = own_needs
        self._import_needs = import_needs
        self._blocking = ContractSet(user, providers.releases, providers.unread)
        self._for_diagnosis = ContractSet(user, providers.releases, providers.unread)
        self._indirect_by_import: dict[ReachedUse, _Indirect] = {}

    def link(self) -> Linked:
        for position, release in enumerate(self._own_needs.get(self._user, ())):
            self._add_elsewhere(position, release)
            self._add_ordinary(position, release)
            self._add_indirect(position, release)
        return Linked(self._blocking.contracts(), self._for_diagnosis.contracts(already_told=self._blocking))

    def _add_elsewhere(self, position: int, release: ReleaseNeeds) -> None:
        for need, module in release.elsewhere.items():
            for breakage in self._providers.breakages(need, self._user, release.declared):
                if breakage.kind != "undeclared":
                    self._for_diagnosis.add(position, breakage, module)

    def _add_ordinary(self, position: int, release: ReleaseNeeds) -> None:
        for need, module in release.ordinary.items():
            for breakage in self._providers.breakages(need, self._user, release.declared):
                if self._providers.can_resolve(breakage, release.declared):
                    self._blocking.add(position, breakage, module)
                else:
                    self._for_diagnosis.add(position, breakage, module)

    def _add_indirect(self, position: int, release: ReleaseNeeds) -> None:
        """Add what breaks inside the packages that the release imports from."""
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
                self._blocking.add(position, breakage, occurrence.module)

    def _broken_by_import(self, need: ReachedUse) -> _Indirect:
        """Return what breaks inside another package when the user imports this from it."""
        middle = self._providers.owners[top_module_of(need.reference)]
        found: _Indirect = {}
        for position, needs_by_reference in enumerate(self._import_needs.get(middle, ())):
            declared = self._own_needs[middle][position].declared
            for inner_need, module in needs_by_reference[need.reference].items():
                for inner in self._providers.breakages(inner_need, self._user, declared):
                    breakage = inner.only_when(need.condition)
                    if self._providers.can_resolve(breakage, declared):
                        occurrence = found.setdefault((middle, breakage), _Occurrence())
                        occurrence.positions.add(position)
                        occurrence.module = module
        return found
