"""Where a package can move to, what that costs, and the environment that results."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias, TypeVar

from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Remedy
from ftenv.core.installation import Installation
from ftenv.core.target import Target
from ftenv.core.versions import is_vendors, public, release_of, variant_for, variant_of
from ftenv.database.database import Database
from ftenv.judge.evaluator.subject import Subject
from ftenv.judge.evaluator.torch import runnable

T = TypeVar("T")
Change: TypeAlias = dict[str, Version]
"""Exact versions. A tag, as in 2.7.1+cu128, names a build on PyTorch's index."""

# Costs are in years between two releases.
_ANY_MOVE = 1.0
_TORCH = 2.0  # gigabytes to fetch, and extensions to rebuild
_OTHER_BUILD = 0.5
_BACKWARDS = 0.25
_UNDATED_STEP = 0.2
_TAGGED_AS_TORCH = ("torchvision", "torchaudio")


def changed(environment: Environment, change: Mapping[str, Version], target: Target, database: Database) -> Environment:
    """Return the environment after the change. What was read from a replaced package's files is no longer known."""
    packages = {**environment.packages, **change}
    if "torch" in change and "triton" in packages and "triton" not in change:  # torch brings its own
        build = Subject(Environment({"torch": change["torch"]}), target, database).torch_build
        if build and build.triton:
            packages["triton"] = max(build.triton.filter(database.releases("triton")), default=None)
    return replace(
        environment,
        packages=packages,
        variants=_variants_after(environment.variants, change, target, database),
        installation=_installation_after(environment.installation, change),
    )


def rebuilt(change: Mapping[str, Version], environment: Environment) -> list[str]:
    """Return the packages that keep their release and change their build, which an installer would pass over."""
    names = []
    for name, version in change.items():
        installed = environment.packages.get(name)
        if installed and public(installed) == version:
            names.append(name)
    return names


def moves(name: str, remedies: Iterable[Remedy], subject: Subject) -> dict[Version, float]:
    """Return the versions that the package could take, each with its cost."""
    installed = subject.version(name)
    if installed is None and name in subject.environment.packages:
        return {}
    if name == "torch":
        return _torch_moves(installed, subject) if installed else {}
    releases = sorted(_releases(name, remedies, subject.database))
    if installed is None:
        newest_first = reversed(releases)
        return {release: _ANY_MOVE + _UNDATED_STEP * age for age, release in enumerate(newest_first)}
    needs_tag = name in _TAGGED_AS_TORCH and _is_from_pytorchs_index(subject)
    costs = {}
    for release in releases:
        version = Version(f"{release}+{subject.torch_variant}") if needs_tag else release
        costs[version] = _cost(name, release_of(installed), release, releases, subject.database)
    return costs


def _variants_after(
    variants: Mapping[str, str] | None, change: Mapping[str, Version], target: Target, database: Database
) -> dict[str, str] | None:
    if variants is None:
        return None
    after = _without(variants, change)
    if target.arch == "aarch64":
        return after
    for name, version in change.items():
        for build in database.companions.get(name, ()):
            if build.version == version and build.cuda:
                after[name] = variant_for(build.cuda)
    return after


def _installation_after(installation: Installation | None, change: Mapping[str, Version]) -> Installation | None:
    if installation is None:
        return None
    replaces_torch = "torch" in change
    return Installation(
        requirements=_without(installation.requirements, change),
        duplicates=installation.duplicates,
        damaged={} if replaces_torch else _without(installation.damaged, change),
        shadows=() if replaces_torch else installation.shadows,
    )


def _without(facts: Mapping[str, T], names: Container[str]) -> dict[str, T]:
    return {name: fact for name, fact in facts.items() if name not in names}


def _releases(name: str, remedies: Iterable[Remedy], database: Database) -> set[Version]:
    if name in database.mined:
        return database.mined[name].releases.keys() - database.mined[name].yanked
    if name in database.companions:
        return {build.version for build in database.companions[name]}
    # Of any other package, the known releases are those that a finding names and those in a stack.
    releases = set()
    for remedy in remedies:
        if remedy.package != name:
            continue
        for clause in remedy.specifier:
            if clause.operator in (">=", "==") and "*" not in clause.version:
                releases.add(Version(clause.version))
    return releases | {stack.packages[name] for stack in database.stacks if name in stack.packages}


def _torch_moves(installed: Version, subject: Subject) -> dict[Version, float]:
    if subject.torch_variant in ("rocm", "xpu") or is_vendors(installed):
        return {}
    releases = sorted(_releases("torch", (), subject.database))
    costs = {}
    for version, extra_cost in _torch_builds(releases, subject).items():
        cost = _cost("torch", release_of(installed), public(version), releases, subject.database)
        costs[version] = _TORCH + extra_cost + cost
    return costs


def _torch_builds(releases: list[Version], subject: Subject) -> dict[Version, float]:
    """Return the other builds of these releases that run on the target, each with what its index adds to the cost."""
    variant = subject.torch_variant
    is_from_index = _is_from_pytorchs_index(subject)
    if variant == "cpu" and is_from_index and not subject.target.gpus:
        return {Version(f"{release}+cpu"): 0.0 for release in releases}
    builds = {}
    newest_first = sorted(runnable(subject.target, subject.database), key=lambda build: build.version, reverse=True)
    for build in newest_first:
        if public(build.version) not in releases or build == subject.torch_build:
            continue
        keeps_the_index = is_from_index and build.variant == variant
        builds[build.version] = 0.0 if build.is_default or keeps_the_index else _OTHER_BUILD
    return builds


def _is_from_pytorchs_index(subject: Subject) -> bool:
    """Return whether torch has a tag other than its default wheel's. That wheel has one too, in its version.py."""
    torch = subject.version("torch")
    if torch is None or variant_of(torch) is None:
        return False
    release = public(torch)
    variant = subject.torch_variant
    return not any(
        build.is_default and build.version == release and build.variant == variant for build in subject.builds
    )


def _cost(name: str, old: Version, new: Version, releases: Iterable[Version], database: Database) -> float:
    """Return the cost of moving between two releases. Going back costs more than going forward."""
    dates = database.releases(name)
    if old in dates and new in dates:
        years = abs((dates[new] - dates[old]).days) / 365
    else:
        low, high = sorted([old, new])
        between = [release for release in releases if low < release <= high]
        years = _UNDATED_STEP * len(between)
    if new < old:
        years = _BACKWARDS + 2 * years
    return _ANY_MOVE + years
