"""What a solver's answer teaches, where it is not the plan."""

from collections.abc import Iterator
from typing import NamedTuple

from packaging.version import Version

from ftenv.core.pin import Pin
from ftenv.core.solving import PackageIndex, Problem
from ftenv.core.versions import public, variant_of
from ftenv.judge.planner.clash import Clash, Reason
from ftenv.judge.planner.dates import YEAR
from ftenv.judge.planner.domain import block, can_hold_together
from ftenv.judge.planner.solution import Solution

MISFIT = "does-not-fit"
"""The subject of lessons that hold only under the limits of one goal."""


class SolverAnswer(NamedTuple):
    problem: Problem
    pins: tuple[Pin, ...]


def departures(solution: Solution, answer: SolverAnswer) -> list[str]:
    """Return the packages in which the answer is not what the plan says."""
    missing = solution.additions.keys() - {pin.name for pin in answer.pins}
    return [*sorted(missing), *(pin.name for pin in answer.pins if not _is_as_planned(pin, solution))]


def _is_as_planned(pin: Pin, solution: Solution) -> bool:
    catalog = solution.catalog
    is_covered = pin.name in catalog.goal.database.covered
    if pin.name not in solution.versions:
        is_left_over = pin.name in catalog.domains and not pin.via  # it was added for an earlier plan
        has_trained = solution.stack is not None and solution.stack.packages.get(pin.name) == pin.version
        return (has_trained or not is_covered) and not is_left_over

    planned = catalog.domains[pin.name].version(solution.plan[pin.name])
    if planned is None and pin.version:  # a stand-in, which any release that was not yet seen fills
        return not is_covered and not catalog.domains[pin.name].exactly(pin.version)
    return planned == catalog.as_planned(pin.name, pin.version)


def learn_from(answer: SolverAnswer, asked: Solution, index: PackageIndex) -> bool:
    """Learn the answer's releases and what they require. Return whether a named outsider bears on the plan."""
    goal = asked.catalog.goal
    lessons = asked.catalog.lessons
    needs = index.requirements(answer.pins, answer.problem)
    lessons.see_all(answer.pins, needs, goal)

    for pin in answer.pins:
        is_from_their_index = not (pin.url or answer.problem.find_links or goal.provided)
        if pin.name == "torch" and is_from_their_index and pin.version and variant_of(pin.version):
            lessons.own_variant = pin.version.local

    listed = goal.database.declared_packages
    outsiders = [pin for pin in answer.pins if pin.name not in listed and (pin.url or pin.name in goal.named)]
    bearing = [pin for pin in outsiders if any(name in listed for name, _ in needs.get(pin.name, ()))]
    undated = [pin for pin in bearing if not pin.url and pin.version not in lessons.dates.get(pin.name, {})]
    days = index.uploaded(undated, answer.problem.find_links) if undated else {}
    for pin in undated:
        if pin.version and pin.name in days:
            lessons.dates.setdefault(pin.name, {})[pin.version] = days[pin.name]
    return bool(bearing)


def limits_against_falling_behind(answer: SolverAnswer, asked: Solution, solution: Solution) -> Iterator[str]:
    """Yield a lower bound for each named package that came over a year older than was asked for and is still wanted."""
    catalog = solution.catalog
    for pin in answer.pins:
        wanted = solution.versions.get(pin.name)
        if pin.name not in catalog.goal.named or not wanted or wanted != asked.versions.get(pin.name):
            continue
        domain = catalog.domains[pin.name]
        day = domain.date(solution.plan[pin.name])
        if day and pin.version and pin.version < wanted:
            old = domain.dated((day - YEAR).__gt__) & block(0, solution.plan[pin.name])
            if old & domain.within(f"=={public(pin.version)}"):
                yield f"{pin.name}>{public(domain.version(old.bit_length() - 1) or pin.version)}"


def learn_why_it_departs(answer: SolverAnswer, asked: Solution, solution: Solution, index: PackageIndex) -> bool:
    """Account for the versions that were asked for and not given, and that `solution` still wants.

    Return whether anything was learned. The index may lack them. If it has them all, and the plan has not changed,
    they do not fit for a reason that only the solver knows.
    """
    lessons = solution.catalog.lessons
    departed = departures(solution, answer)
    refused = {}
    for name in departed:
        version = solution.versions.get(name)
        if version and version == asked.versions.get(name):
            refused[name] = version

    clashes = [clash for name in refused if (clash := _lacking(name, refused[name], answer, solution, index))]
    if not clashes and departed and solution.versions == asked.versions:
        clashes = _misfits(refused, answer, solution)
        lessons.roots.update(name for name in departed if name not in solution.versions)
    elif not clashes:
        return False
    for clash in clashes:
        lessons.refute(clash, solution.catalog.domains)
    return True


def _lacking(name: str, wanted: Version, answer: SolverAnswer, solution: Solution, index: PackageIndex) -> Clash | None:
    """Return the releases from `wanted` downwards that the index does not have, if it lacks that one."""
    catalog = solution.catalog
    domain = catalog.domains[name]
    planned = 1 << solution.plan[name]
    if catalog.seen(name) & planned:
        return None

    links = answer.problem.find_links
    if name == "torch" and wanted.local:
        lacking = 0 if index.newest(f"torch=={wanted}", links) else planned
    else:
        below = index.newest(f"{name}<={public(wanted)}", links)
        lacking = domain.within(f"<={public(wanted)}")
        if below:
            lacking &= domain.within(f">{public(below)}")
            if not domain.exactly(catalog.as_planned(name, below)):
                catalog.lessons.see(name, catalog.as_planned(name, below), ())
        lacking &= domain.untagged
    if not lacking:
        return None
    return Clash({name: lacking}, Reason("index", f"the index does not have {catalog.describe(name, lacking)}"))


def _misfits(refused: dict[str, Version], answer: SolverAnswer, solution: Solution) -> list[Clash]:
    """Return the releases that the solver passed over, without those that only followed another."""
    catalog = solution.catalog
    given = {pin.name: pin.version for pin in answer.pins}
    followers = set()
    for parent, version in given.items():
        for name, specifier in catalog.lessons.seen[parent].get(catalog.as_planned(parent, version), ()):
            if name in refused and not can_hold_together(specifier, f"=={refused[name]}"):
                followers.add(name)

    clashes = []
    for name in sorted(refused.keys() - followers or refused):
        passed_over = 1 << solution.plan[name]
        if version := given.get(name):  # it tried them from the newest down
            passed_over |= catalog.domains[name].within(f">{public(version)},<{public(refused[name])}")
        text = f"the solver could not fit {catalog.describe(name, passed_over)} to the other packages"
        clashes.append(Clash({name: passed_over}, Reason("index", text, MISFIT)))
    return clashes
