"""The best plan by all that is known so far. No solver is asked here."""

from dataclasses import dataclass
from functools import cached_property

from packaging.version import Version

from ftenv.core.finding import Finding
from ftenv.database.stacks import Stack
from ftenv.judge.planner.catalog import Catalog
from ftenv.judge.planner.clash import Clash, Plan, Reason
from ftenv.judge.planner.goal import Goal
from ftenv.judge.planner.knowledge import Knowledge
from ftenv.judge.planner.lessons import Lessons
from ftenv.judge.planner.model import Choice
from ftenv.judge.planner.preferences import prefer
from ftenv.judge.planner.refusal import refusal
from ftenv.judge.planner.stacks import matching_stack


@dataclass(frozen=True)
class Solution:
    knowledge: Knowledge
    choice: Choice
    plan: Plan

    @property
    def catalog(self) -> Catalog:
        return self.knowledge.catalog

    @cached_property
    def versions(self) -> dict[str, Version | None]:
        return self.catalog.versions(self.plan)

    @cached_property
    def stack(self) -> Stack | None:
        """The stack that has each of the plan's covered packages at its version."""
        goal = self.catalog.goal
        if goal.latest:
            return None
        return matching_stack(goal.database.trained_stacks, self.versions, goal.database.covered)

    @cached_property
    def additions(self) -> dict[str, Reason]:
        """The packages that are there because their absence is a fault, each with that fault."""
        found = {}
        for clash in (*self.choice.wishes, *self.knowledge.musts):
            if clash.cause.kind != "finding":
                continue
            for name in clash.terms.keys() & self.versions.keys() - self.catalog.roots:
                if clash.happens_in({**self.plan, name: self.catalog.domains[name].absence}):
                    found[name] = clash.cause
        return found

    def moved(self, name: str) -> Clash:
        """Return the package's values other than the planned one."""
        domain = self.catalog.domains[name]
        others = (domain.present | domain.absent) & ~(1 << self.plan[name])
        return Clash({name: others}, Reason("preference", f"{name} would move"))


def best_solution(goal: Goal, lessons: Lessons) -> Solution:
    """Return the best plan, or raise RefusalError if there is none.

    The evaluator has the last word. An error of its that no clash foresaw becomes a lesson.
    """
    while True:
        knowledge = Knowledge(goal, lessons)
        choice = Choice(knowledge.model)
        if not choice.is_possible():
            raise refusal(knowledge)
        prefer(choice, knowledge)
        solution = Solution(knowledge, choice, choice.plan())

        errors = goal.objections(knowledge.catalog.environment(solution.plan)).errors
        if not errors:
            return solution
        for error in errors:
            refute(error, solution)


def refute(error: Finding, solution: Solution) -> None:
    """Learn that one of the error's remedies is needed; or, if it has none, another release of one of its packages."""
    domains = solution.catalog.domains
    uncured: dict[str, int] = {}
    for remedy in error.remedies:
        if domain := domains.get(remedy.package):
            values = uncured.get(remedy.package, domain.present | (domain.absent if remedy.install else 0))
            uncured[remedy.package] = values & ~domain.meeting(str(remedy.specifier))

    terms = {}
    for name in domains.keys() & {*error.packages, *uncured}:
        terms[name] = uncured.get(name, 0) | 1 << solution.plan[name]
    solution.catalog.lessons.refute(Clash(terms, Reason("finding", error.title, error.id)), domains)
