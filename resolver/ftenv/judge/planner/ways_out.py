"""The constraints that would clear a finding, in the order in which the search tries them."""

from collections.abc import Iterable

from ftenv.core.finding import Finding, Remedy
from ftenv.core.versions import public
from ftenv.judge.planner.attempt import Candidate
from ftenv.judge.planner.goal import Exclusion, Goal


def ways_out(finding: Finding, candidate: Candidate, goal: Goal) -> list[Exclusion]:
    """Return the remedies that the user's pins allow: unlimited packages and upgrades first, torch last."""
    attempt = candidate.attempt
    taken = {exclusion.remedy for exclusion in attempt.exclusions}
    usable = []
    for remedy in map(goal.above_floor, finding.remedies):
        if remedy not in taken and goal.admits(remedy, attempt.limit(remedy.package)):
            usable.append(remedy)
    usable.sort(key=lambda remedy: _cost(remedy, candidate, goal))

    # A rule's own title names no versions, so it stays true of the version that is locked in the end.
    titles = {rule.id: rule.title for rule in goal.database.rules}
    reason = titles.get(finding.id, finding.title)
    return [
        Exclusion(remedy, was=candidate.version(remedy.package), rule=finding.id, reason=reason) for remedy in usable
    ]


def obvious_ways(choices: Iterable[list[Exclusion]]) -> list[Exclusion]:
    """Return the first way out of each finding that leaves no real choice, with no remedy twice."""
    obvious: dict[Remedy, Exclusion] = {}
    for ways in choices:
        if not ways:
            continue
        first = ways[0]
        packages = {way.remedy.package for way in ways}
        if first.remedy.install or len(packages) == 1:
            obvious[first.remedy] = first
    return list(obvious.values())


def _cost(remedy: Remedy, candidate: Candidate, goal: Goal) -> tuple[bool, ...]:
    """Return what speaks against a remedy, gravest first."""
    name = remedy.package
    version = candidate.version(name)
    goes_back = version is not None and (remedy.specifier & f">{public(version)}").is_unsatisfiable()
    return (
        name == "torch",
        name in goal.specifiers,
        goes_back and name in goal.database.packages.core,
        goes_back and name == "transformers",
    )
