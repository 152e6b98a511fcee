"""Putting the search's questions to the solver: each one once, and only so many."""

from collections.abc import Callable

from ftenv.core.reporter import Reporter
from ftenv.core.secrets.text import scrub
from ftenv.core.solving import ConflictError, Solver
from ftenv.database.stacks import Stack
from ftenv.judge.planner.attempt import Attempt, Candidate
from ftenv.judge.planner.goal import Goal
from ftenv.judge.planner.stacks import nearest_stack

MAX_SOLVES = 60


class OutOfSolvesError(Exception):
    """The solver has been asked MAX_SOLVES questions."""


class Questions:
    """Asks the solver, has the evaluator judge each answer, and reports both."""

    def __init__(self, goal: Goal, solver: Solver, torch_index: Callable[[], str], reporter: Reporter) -> None:
        self._goal = goal
        self._solver = solver
        self._torch_index = torch_index
        self._reporter = reporter
        self.answers: dict[Attempt, Candidate | ConflictError] = {}

    def ask(self, attempt: Attempt) -> Candidate | ConflictError:
        """Return the answer to `attempt`, which is a conflict if the solver shows that there is none."""
        if attempt not in self.answers:
            if len(self.answers) >= MAX_SOLVES:
                raise OutOfSolvesError(f"no stack was found in {MAX_SOLVES} tries; pin fewer packages, or more")
            self.answers[attempt] = self._solve(attempt, number=len(self.answers) + 1)
        return self.answers[attempt]

    def _solve(self, attempt: Attempt, number: int) -> Candidate | ConflictError:
        goal = self._goal
        start = None
        if not goal.latest:
            start = nearest_stack(goal.database, goal.specifiers, attempt.torch_for_start)
        links = tuple(self._page(attempt.channel.variant, package) for package in attempt.pages)

        self._reporter.detail(f"Question {number}: {_describe_question(attempt, start)}")
        try:
            pins = self._solver.solve(attempt.problem(goal, start, links))
        except ConflictError as conflict:
            self._reporter.detail(scrub(f"Answer {number}: no solution. {conflict}"))
            return conflict

        report = goal.objections(goal.environment(pins))
        candidate = Candidate(attempt, pins, report, start, links)
        self._reporter.detail(f"Answer {number}: {_describe_answer(candidate, goal)}")
        return candidate

    def _page(self, variant: str | None, package: str) -> str:
        """Return the address of one package's page on PyTorch's index."""
        return f"{self._torch_index().rstrip('/')}/{variant}/{package}/"


def _describe_question(attempt: Attempt, start: Stack | None) -> str:
    """Return what the search adds to the user's requirements, in words."""
    channel = attempt.channel
    build = f"the {channel.variant} build" if channel.variant else "the default wheel"
    parts = [f"{build} of torch{channel.torch}"]
    if attempt.pages:
        parts.append("from PyTorch's index")
    if attempt.exclusions:
        parts.append("with " + " and ".join(str(exclusion.remedy) for exclusion in attempt.exclusions))
    if not attempt.within_known_bounds:
        parts.append("beyond the releases that the database knows")
    if start:
        parts.append(f"starting from the stack {start.id}")
    return "; ".join(parts)


def _describe_answer(candidate: Candidate, goal: Goal) -> str:
    """Return the versions of the core packages, and the number of packages in all."""
    parts = []
    for name in goal.database.packages.core:
        if version := candidate.version(name):
            parts.append(f"{name} {version}")
    return f"{', '.join(parts)} ({len(candidate.pins)} packages in all)"
