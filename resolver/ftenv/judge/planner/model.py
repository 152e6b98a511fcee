"""Packages and clashes as a formula, and the questions that can be put to it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise

from ftenv.judge.planner.clash import Clash, Plan, Reason
from ftenv.judge.planner.domain import Domain, blocks, mask_of, positions
from ftenv.judge.planner.sat import Formula


class Model:
    """A package's value is encoded by a variable for each position, which says that it is there or above.

    Each cause has a switch, so that a conflict can be traced to its causes, and a limit of the user's lifted.
    """

    def __init__(self, domains: Mapping[str, Domain], clashes: Iterable[Clash]) -> None:
        """`clashes` are those that must not happen."""
        self.domains = domains
        self.clashes = [clash for clash in clashes if all(clash.terms.values())]
        self.formula = Formula()
        self._at_least = {name: self._ladder(domain.absence) for name, domain in domains.items()}
        self._terms: dict[tuple[str, int], int] = {}
        self._switches: dict[Reason, int] = {}
        self._causes_about: dict[str, set[Reason]] = {}
        for clash in self.clashes:
            self.forbid(clash)

        self.limits = {cause.subject: cause for cause in self._switches if cause.kind == "limit"}
        self.facts = [cause for cause in self._switches if cause.kind != "limit"]
        self.all_facts = self.formula.variable()
        for cause in self.facts:
            self.formula.add([-self.all_facts, self._switches[cause]])

    def forbid(self, clash: Clash) -> None:
        """Keep `clash` from happening wherever its cause is switched on. Only a fact's or a limit's is by default."""
        for name in clash.terms:
            self._causes_about.setdefault(name, set()).add(clash.cause)
        if clash.cause not in self._switches:
            self._switches[clash.cause] = self.formula.variable()
        switch = self._switches[clash.cause]
        self.formula.add([-switch, *(-self._term(name, mask) for name, mask in clash.terms.items())])

    def causes_about(self, name: str) -> set[Reason]:
        return self._causes_about.get(name, set())

    def smallest_core(
        self, suspects: Sequence[Reason], given: Iterable[Reason], values: Mapping[str, int] | None = None
    ) -> list[Reason] | None:
        """Return some of `suspects` that rule out `values` together with `given`, and of which each is needed.

        Where there is a choice, the later suspects are returned. None if `values` is possible with them all.
        """
        assumed = [self._switches[cause] for cause in given]
        assumed += [self.inside(name, mask) for name, mask in (values or {}).items()]
        causes = {self._switches[cause]: cause for cause in suspects}
        core = self.formula.smallest_core(list(causes), assumed)
        return None if core is None else [causes[switch] for switch in core]

    def switch(self, cause: Reason) -> int:
        return self._switches[cause]

    def avoiding(self, clashes: Iterable[Clash]) -> int:
        """Return a new literal that keeps all of `clashes` from happening."""
        literal = self.formula.variable()
        for clash in clashes:
            self.formula.add([-literal, *(-self._term(name, mask) for name, mask in clash.terms.items())])
        return literal

    def inside(self, name: str, mask: int) -> int:
        """Return a literal that keeps the package's value in `mask`."""
        domain = self.domains[name]
        return -self._term(name, (domain.present | domain.absent) & ~mask)

    def solution(self) -> Plan:
        """Return the plan that the formula has just found."""
        literals = self.formula.solution()
        plan = {}
        for name, ladder in self._at_least.items():
            plan[name] = sum(literals[step - 1] > 0 for step in ladder)
        return plan

    def _ladder(self, length: int) -> list[int]:
        """Return variables of which the one at index n says that the position is above n."""
        steps = [self.formula.variable() for _ in range(length)]
        for lower, higher in pairwise(steps):
            self.formula.add([-higher, lower])
        return steps

    def _term(self, name: str, mask: int) -> int:
        """Return a literal that is true whenever the package's value is in `mask`."""
        if (name, mask) not in self._terms:
            literal = self._terms[name, mask] = self.formula.variable()
            steps = self._at_least[name]
            for start, end in blocks(mask):
                clause = [literal]
                if start > 0:
                    clause.append(-steps[start - 1])
                if end <= len(steps):
                    clause.append(steps[end - 1])
                self.formula.add(clause)
        return self._terms[name, mask]


class Choice:
    """Narrows a model's solutions, one preference after another, until one plan is left."""

    def __init__(self, model: Model, lifted: Collection[str] = ()) -> None:
        """The user's limits on the `lifted` packages need not hold."""
        self.model = model
        self.wishes: list[Clash] = []
        """Every clash that was to be avoided, the most important first."""
        self.settled: dict[str, int] = {}
        """The packages whose value is chosen, in the order in which they were."""
        self._given = [model.all_facts]
        self._given += [model.switch(cause) for name, cause in model.limits.items() if name not in lifted]
        self._open = {name: domain.present | domain.absent for name, domain in model.domains.items()}
        for clash in model.clashes:
            is_lifted = clash.cause.kind == "limit" and clash.cause.subject in lifted
            if len(clash.terms) == 1 and not is_lifted:
                ((name, mask),) = clash.terms.items()
                self._open[name] &= ~mask

    def open(self, name: str) -> int:
        """Return the package's values that are not yet known to be impossible."""
        return self._open[name]

    def is_possible(self, values: Mapping[str, int] | None = None) -> bool:
        """Return whether a solution is left, with each of some packages' values in its mask."""
        values = values or {}
        if not all(self._open[name] & mask for name, mask in values.items()):
            return False
        inside = [self.model.inside(name, mask) for name, mask in values.items()]
        return self.model.formula.allows([*self._given, *inside])

    def can_avoid(self, clashes: Iterable[Clash]) -> bool:
        """Return whether a solution is left with none of `clashes`, each of which is about one package."""
        values = {}
        for clash in clashes:
            ((name, mask),) = clash.terms.items()
            values[name] = self._open[name] & ~mask
        return self.is_possible(values)

    def require(self, values: Mapping[str, int]) -> None:
        """Keep the solutions with each package's value in its mask. There must be one."""
        for name, mask in values.items():
            self._open[name] &= mask
            self._given.append(self.model.inside(name, mask))

    def possible(self, name: str) -> int:
        """Return all the values that the package has in some solution that is left."""
        return mask_of(each for each in positions(self._open[name]) if self.is_possible({name: 1 << each}))

    def avoid(self, clashes: Iterable[Clash]) -> None:
        """Keep the solutions in which the fewest of `clashes` happen."""
        self.avoid_groups([clash] for clash in clashes)

    def avoid_groups(self, groups: Iterable[Sequence[Clash]]) -> None:
        """Keep the solutions in which the fewest groups have a clash that happens."""
        wishes = []
        for group in groups:
            real = [clash for clash in group if all(self._open[name] & mask for name, mask in clash.terms.items())]
            if real:
                self.wishes += real
                wishes.append(self.model.avoiding(real))
        self._given += self.model.formula.most_of(wishes, self._given)

    def best(self, name: str, ranking: Iterable[int]) -> int | None:
        """Return the first position of `ranking` that the package has in some solution, or None."""
        ranked = [position for position in ranking if self._open[name] >> position & 1]
        if not ranked:
            return None
        if self._open[name].bit_count() == 1 or self.is_possible({name: 1 << ranked[0]}):
            return ranked[0]
        # No solution has any of ranked[:low]. One has one of ranked[:high + 1], unless `high` is past the end.
        low = 1
        high = len(ranked)
        while low < high:
            middle = (low + high) // 2
            if self.is_possible({name: mask_of(ranked[low : middle + 1])}):
                high = middle
            else:
                low = middle + 1
        self._open[name] &= ~mask_of(ranked[:low])
        return ranked[low] if low < len(ranked) else None

    def newest(self, name: str) -> int | None:
        """Return the position of the newest release that the package could still have."""
        return self.best(name, reversed(range(self.model.domains[name].absence)))

    def settle(self, name: str, ranking: Sequence[int]) -> None:
        """Give the package the first value of `ranking` that it can have, if there is one."""
        position = self.best(name, ranking)
        if position is not None:
            self.settled.setdefault(name, position)
            self.require({name: 1 << position})

    def plan(self) -> Plan:
        """Return one of the solutions that are left."""
        is_found = self.model.formula.allows(self._given)
        assert is_found, "no preference takes away the last solution"
        return self.model.solution()
