"""A propositional formula, kept in an incremental SAT solver. Literals are non-zero integers, as in DIMACS."""

from collections.abc import Iterable, Sequence

from pysat.solvers import Minisat22


class Formula:
    def __init__(self) -> None:
        self._solver = Minisat22()
        self._variables = 0

    def variable(self) -> int:
        self._variables += 1
        return self._variables

    def add(self, clause: Sequence[int]) -> None:
        self._solver.add_clause(clause)

    def allows(self, assumptions: Sequence[int]) -> bool:
        """Return whether the formula can hold together with `assumptions`."""
        # Unlike `solve`, this leaves Ctrl-C to Python. No limit is set.
        return bool(self._solver.solve_limited(assumptions, expect_interrupt=True))

    def solution(self) -> list[int]:
        """Return the literal of each variable in the solution that `allows` has just found."""
        return list(self._solver.get_model())

    def smallest_core(self, suspects: Sequence[int], given: Sequence[int] = ()) -> list[int] | None:
        """Return some of `suspects` that cannot hold with `given`, none of which can be left out.

        Earlier suspects are left out first. Return None if they can all hold.
        """
        # The solver blames the assumptions that it took first, so the last suspects go to the front.
        if self.allows([*given, *reversed(suspects)]):
            return None
        remaining = self._blamed(suspects)
        needed: list[int] = []
        while remaining:
            suspect = remaining.pop(0)
            if self.allows([*given, *needed, *reversed(remaining)]):
                needed.append(suspect)
            else:
                remaining = self._blamed(remaining)
        return needed

    def most_of(self, wishes: Iterable[int], given: Sequence[int]) -> list[int]:
        """Return assumptions that allow exactly the solutions of `given` with the most `wishes` true.

        This is the OLL algorithm. Wishes that cannot all hold are replaced by the wish that only one of them fails,
        and that one in turn by the wish that only two do.
        """
        wanted = list(dict.fromkeys(wishes))
        fallbacks: dict[int, list[int]] = {}
        while wanted and not self.allows([*given, *wanted]):
            core = self._blamed(wanted)
            assert core, "`given` can hold"
            wanted = [wish for wish in wanted if wish not in core]

            ladders = [fallbacks.pop(wish, []) for wish in core]
            more_than = self._count([-wish for wish in core])
            ladders.append([-literal for literal in more_than[1:]])
            for ladder in ladders:
                if ladder:
                    wanted.append(ladder[0])
                    fallbacks[ladder[0]] = ladder[1:]
        return wanted

    def _blamed(self, suspects: Sequence[int]) -> list[int]:
        core = set(self._solver.get_core() or ())
        return [suspect for suspect in suspects if suspect in core]

    def _count(self, literals: Sequence[int]) -> list[int]:
        """Return literals of which the one at index n is true if more than n of `literals` are."""
        more_than = list(literals[:1])
        for literal in literals[1:]:
            with_this = [self.variable() for _ in range(len(more_than) + 1)]
            self.add([-literal, with_this[0]])
            for count, before in enumerate(more_than):
                self.add([-before, with_this[count]])
                self.add([-before, -literal, with_this[count + 1]])
            more_than = with_this
        return more_than
