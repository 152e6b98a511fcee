"""Which pages of PyTorch's index a solver is given. Only torch and its companions can come from there."""

import re
from collections.abc import Collection, Iterable

from ftenv.core.errors import UnreachableError
from ftenv.core.solving import ConflictError
from ftenv.judge.planner.clash import Clash, Reason
from ftenv.judge.planner.goal import BUILT_PER_VARIANT, Goal
from ftenv.judge.planner.solution import Solution

_BUILD_TAG = re.compile(r"\d\+(\w+)")


def pages_of(variants: Iterable[str], packages: Collection[str], index: str) -> tuple[str, ...]:
    """Return the page of each variant, for those of `packages` that are built per variant."""
    names = [name for name in BUILT_PER_VARIANT if name in packages]
    return tuple(f"{index.rstrip('/')}/{variant}/{name}/" for variant in variants for name in names)


def planned_pages(solution: Solution, index: str) -> tuple[str, ...]:
    return pages_of([_planned_variant(solution)], solution.versions, index)


def variants_that_may_help(conflict: ConflictError, goal: Goal, *, has_every_default: bool) -> list[str]:
    """Return the builds that a package asks for; or all, if the user's index may lack a default wheel."""
    if goal.provided or goal.pinned_variant or "torch" not in conflict.words:
        return []
    variants = {build.version.local for build in goal.torch_builds if build.version.local}
    asked = variants.intersection(_BUILD_TAG.findall(str(conflict)))
    return sorted(asked if asked or has_every_default else variants)


def builds_out_of_reach(failure: UnreachableError, solution: Solution) -> Clash:
    """Return the variant whose page is missing; or every one, if the index does not answer."""
    variant = _planned_variant(solution)
    torch = solution.catalog.domains["torch"]
    builds = solution.knowledge.builds.off_the_users_index().terms["torch"] | 1 << solution.plan["torch"]
    if "404 Not Found" in str(failure):
        builds = torch.where(lambda release: release.version and release.version.local == variant)
    builds &= torch.where(lambda release: release.version and release.version.local)
    cause = Reason("index", "PyTorch's index did not answer (name a mirror with --torch-index)")
    return Clash({"torch": builds}, cause)


def describe_unreachable(failure: UnreachableError, solution: Solution) -> str:
    return (
        f"this request needs torch's {_planned_variant(solution)} build from PyTorch's index "
        f"(name a mirror with --torch-index), and {failure}"
    )


def _planned_variant(solution: Solution) -> str:
    torch = solution.versions["torch"]
    assert torch
    assert torch.local
    return torch.local
