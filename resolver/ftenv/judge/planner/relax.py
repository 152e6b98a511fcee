"""When the user's limits cannot all hold: the fewest to change, each to the nearest release that works."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.errors import FtenvError
from ftenv.judge.planner.clash import Clash
from ftenv.judge.planner.dialogue import Dialogue
from ftenv.judge.planner.goal import Goal
from ftenv.judge.planner.knowledge import Knowledge
from ftenv.judge.planner.learning import SolverAnswer
from ftenv.judge.planner.model import Choice
from ftenv.judge.planner.nearness import far_lower, lowest_named, lowest_near, too_far_down
from ftenv.judge.planner.preferences import below_the_floors
from ftenv.judge.planner.refusal import RefusalError
from ftenv.judge.planner.solution import Solution, best_solution

MAX_ROUNDS = 8


@dataclass(frozen=True)
class Relaxation:
    solution: Solution
    answer: SolverAnswer | None
    """None if only the database was consulted."""
    changes: Mapping[str, Version | None]
    """The version that each package gets whose limit has to change."""
    far_lower: tuple[str, ...]
    """Those of them that go so far down that it is left to the user."""


def relax(goal: Goal, refusal: RefusalError, dialogue: Dialogue, *, needs_an_answer: bool) -> Relaxation | None:
    """Return the smallest change to the user's limits that works, or None if none was found.

    A trial that fails in any other way is only a change that does not work. The caller still has the real refusal.
    """
    lifted = goal
    for _ in range(MAX_ROUNDS):
        names = _limits_to_lift(refusal, lifted)
        if not names:
            return None
        lifted = lifted.lifting(names)
        dialogue.reporter.detail(f"Planning again without the limits on {', '.join(lifted.lifted)}")
        try:
            if refusal.knowledge and not needs_an_answer and _database_decides(lifted, dialogue):
                return _relaxation(goal, best_solution(lifted, dialogue.lessons), None)
            return _with_outsiders_near(goal, lifted, dialogue)
        except RefusalError as further:
            refusal = further
        except FtenvError:
            return None
    return None


def choice_with_fewest_changes(knowledge: Knowledge, *avoiding: Iterable[Clash]) -> Choice | None:
    """Return the solutions that have the fewest of each of `avoiding` in turn, and then break the fewest limits.

    Of equally few, the limits on the most important packages are kept. None if no change of limits gives a solution.
    """
    goal = knowledge.goal
    model = knowledge.model
    choice = Choice(model, lifted=model.limits)
    if not choice.is_possible():
        return None
    broken = {name: [clash for clash in model.clashes if clash.cause == cause] for name, cause in model.limits.items()}

    choice.avoid(below_the_floors(knowledge.catalog))
    for clashes in avoiding:
        choice.avoid(clashes)
    choice.avoid(too_far_down(model.domains[name], goal.specifier(name)) for name in broken)
    choice.avoid(clash for clashes in broken.values() for clash in clashes)
    for name in goal.by_importance(broken):
        choice.avoid(broken[name])
    return choice


def broken_limits(choice: Choice) -> list[str]:
    plan = choice.plan()
    broken = (clash.cause for clash in choice.model.clashes if clash.cause.kind == "limit" and clash.happens_in(plan))
    return sorted({cause.subject for cause in broken})


def _limits_to_lift(refusal: RefusalError, goal: Goal) -> list[str]:
    """The planner's own conflict gives the best set. Of those that a solver blames, the least important one goes."""
    if refusal.knowledge is None:
        return goal.by_importance(refusal.conflict)[-1:]
    choice = choice_with_fewest_changes(refusal.knowledge)
    return broken_limits(choice) if choice else []


def _database_decides(goal: Goal, dialogue: Dialogue) -> bool:
    return dialogue.trusts_the_database and goal.lifted.keys() <= goal.database.declared_packages


def _with_outsiders_near(original: Goal, goal: Goal, dialogue: Dialogue) -> Relaxation:
    """The planner does not know an outsider's releases, so the solver is asked for the nearest on each side."""
    solution, answer = dialogue.settle(goal)
    for name in sorted(goal.lifted.keys() - goal.database.declared_packages):
        for limit in _nearer_limits(name, goal.lifted[name], dialogue):
            nearer = goal.with_limits({name: limit})
            try:
                solution, answer = dialogue.settle(nearer)
            except FtenvError:
                continue
            goal = nearer
            break
    return _relaxation(original, solution, answer)


def _nearer_limits(name: str, asked: SpecifierSet, dialogue: Dialogue) -> Iterator[SpecifierSet]:
    named = lowest_named(asked)
    if above := dialogue.index.oldest(f"{name}>{named}"):
        yield SpecifierSet(f"=={above}")
    yield SpecifierSet(f"<{named},>={lowest_near(asked)}")
    if above:
        yield SpecifierSet(f">{named},<{above.major + 1}")


def _relaxation(original: Goal, solution: Solution, answer: SolverAnswer | None) -> Relaxation:
    versions = {pin.name: pin.version for pin in answer.pins} if answer else solution.versions
    changes = {}
    far = []
    for name, asked in sorted(solution.catalog.goal.lifted.items()):
        version = versions.get(name)
        if version and asked.contains(version, prereleases=True):
            continue  # it turned out that this one can stay
        changes[name] = version
        if version and _is_far_lower(name, version, original.specifier(name), solution):
            far.append(name)
    return Relaxation(solution, answer, changes, tuple(far))


def _is_far_lower(name: str, version: Version, asked: SpecifierSet, solution: Solution) -> bool:
    if solution.catalog.listing(name):
        return bool(far_lower(solution.catalog.domains[name], asked) >> solution.plan[name] & 1)
    has_lower_bound = (asked & f"<={version}").is_unsatisfiable()
    return has_lower_bound and version < lowest_near(asked)
