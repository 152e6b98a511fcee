"""The probe's answer, as facts for the evaluator."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ftenv.core.installation import Copy, Damage, Installation, Origin
from ftenv.core.requires import reached
from ftenv.system.interpreters.answer import Answer, FoundPackage
from ftenv.system.interpreters.loader import shadows
from ftenv.system.interpreters.origins import origin_from


def by_name(answer: Answer) -> dict[str, list[FoundPackage]]:
    """The first of each is the one that is imported."""
    copies: dict[str, list[FoundPackage]] = defaultdict(list)
    for found in answer.packages:
        copies[canonicalize_name(found.name)].append(found)
    return dict(sorted(copies.items()))


def installation(answer: Answer) -> Installation:
    copies = by_name(answer)
    first = {name: found[0] for name, found in copies.items()}
    return Installation(
        _requirements(first, answer.markers),
        {name: clash for name, found in copies.items() if (clash := _clashing(found, answer.prefix))},
        {name: Damage(*min(found.damaged.items())) for name, found in first.items() if found.damaged},
        tuple(shadows(answer.linking)) if answer.linking else (),
        {name: origin for name, found in first.items() if (origin := _origin(found))},
    )


def _origin(package: FoundPackage) -> Origin | None:
    return Origin(package.site, editable=True) if package.developed else origin_from(package.direct_url)


def _clashing(copies: Sequence[FoundPackage], prefix: str) -> tuple[Copy, ...]:
    """An environment is meant to hide what lies outside it, but not to be hidden, nor to hold two versions."""
    first = copies[0]
    intrudes = not PurePath(first.site).is_relative_to(prefix)
    hidden = [
        other
        for other in copies
        if other.version != first.version
        if other.site == first.site or (intrudes and PurePath(other.site).is_relative_to(prefix))
    ]
    return tuple(dict.fromkeys(Copy(each.version, each.site) for each in [first, *hidden])) if hidden else ()


def _requirements(
    packages: Mapping[str, FoundPackage], markers: Mapping[str, str]
) -> dict[str, tuple[Requirement, ...]]:
    """An extra counts where another package asks for it."""
    found: dict[str, dict[str, Requirement]] = defaultdict(dict)
    lines = {name: package.requires for name, package in packages.items()}
    for name, requirement in reached(((name, "") for name in packages), lines, markers):
        if earlier := found[name].get(requirement.name):
            earlier.specifier &= requirement.specifier
        elif requirement.name != name:
            found[name][requirement.name] = requirement
    return {name: tuple(declared.values()) for name, declared in found.items()}
