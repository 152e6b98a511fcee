"""Gathering the breakages of one package's releases into contracts over ranges."""

from collections import defaultdict
from dataclasses import replace

from ftenv.database.contracts import Contract
from ftenv.maintain.mine.breakage import Breakage, as_ranges
from ftenv.maintain.mine.conditions import ABSENT, ReleasesByPackage, implies


class ContractSet:
    """Which releases of the package `user` have which breakage."""

    def __init__(self, user: str, releases: ReleasesByPackage, unread: ReleasesByPackage) -> None:
        self._user = user
        self._releases = releases
        self._unread = unread
        self._affected: dict[Breakage, set[int]] = defaultdict(set)
        self._modules: dict[Breakage, str] = {}
        self._by_subject: dict[tuple[bool, str, str], set[Breakage]] = defaultdict(set)

    def add(self, position: int, breakage: Breakage, module: str) -> None:
        """Note that the user's release at `position` has this breakage in `module`."""
        installed = {package: positions - {ABSENT} for package, positions in breakage.condition}
        # Every lock has some torch, so a condition that only asks for that says nothing.
        if "torch" in installed and breakage.provider != "torch":
            allows_any_torch = len(installed["torch"]) == len(self._releases["torch"])
            if allows_any_torch:
                del installed["torch"]
        # A package in the middle may have a guard on the user itself.
        user_positions = installed.pop(self._user, None)
        if user_positions is not None and position not in user_positions:
            return
        if not all(installed.values()):
            return

        breakage = replace(breakage, condition=frozenset(installed.items()))
        self._affected[breakage].add(position)
        self._modules[breakage] = module  # releases come oldest first, so this ends as the newest one's
        self._by_subject[_subject(breakage)].add(breakage)

    def contracts(self, already_told: "ContractSet | None" = None) -> list[Contract]:
        """Return the contracts, without what a wider one says already, here or in `already_told`."""
        contracts = []
        for breakage, affected in self._affected.items():
            positions = set(affected)
            for wider in self._at_least_as_wide_as(breakage):
                # Of two that differ only in kind, the later in the alphabet stays: an import, not an attribute.
                if wider.condition != breakage.condition or wider.kind > breakage.kind:
                    positions -= self._affected[wider]
            if already_told:
                for wider in already_told._at_least_as_wide_as(breakage):
                    positions -= already_told._affected[wider]
            if positions:
                contracts.append(self._contract(breakage, positions))
        return sorted(
            contracts, key=lambda contract: (contract.needs, contract.name, contract.kind, str(contract.when))
        )

    def _at_least_as_wide_as(self, breakage: Breakage) -> list[Breakage]:
        """Return the breakages of the same name that happen whenever this one does."""
        alike = self._by_subject.get(_subject(breakage), ())
        return [other for other in alike if implies(breakage.condition, other.condition)]

    def _contract(self, breakage: Breakage, user_positions: set[int]) -> Contract:
        when = {
            self._user: as_ranges(user_positions, self._releases[self._user], self._unread[self._user], closed=True)
        }
        positions = dict(breakage.condition)
        provider_last = sorted(positions, key=lambda package: (package == breakage.provider, package))
        for package in provider_last:
            when[package] = as_ranges(positions[package], self._releases[package], self._unread[package], closed=False)
        return Contract(
            kind=breakage.kind,
            name=breakage.name,
            needs=breakage.provider,
            at=self._modules[breakage],
            when=when,
        )


def _subject(breakage: Breakage) -> tuple[bool, str, str]:
    """Return what two breakages must share for one to stand for the other."""
    return breakage.kind == "undeclared", breakage.name, breakage.provider
