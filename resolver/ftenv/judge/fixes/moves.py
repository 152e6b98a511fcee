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
    """What was read from a replaced package's files is no longer known."""
    packages = {**environment.packages, **change}
    variants = None
    if environment.variants is not None:
        variants = _without(environment.variants, change)
        variants |= {
            name: variant_for(build.cuda)
            for name, builds in database.companions.items()
            for build in builds
            if build.version == change.get(name) and build.cuda and target.arch != "aarch64"
        }
    if "torch" in change and "triton" in packages and "triton" not in change:  # torch brings its own
        build = Subject(Environment({"torch": change["torch"]}), target, database).torch_build
        if build and build.triton:
            packages["triton"] = max(build.triton.filter(database.releases("triton")), default=None)
    if installation := environment.installation:
        installation = Installation(
            _without(installation.requirements, change),
            installation.duplicates,
            {} if "torch" in change else _without(installation.damaged, change),
            () if "torch" in change else installation.shadows,
        )
    return replace(environment, packages=packages, variants=variants, installation=installation)


def rebuilt(change: Mapping[str, Version], environment: Environment) -> list[str]:
    """The packages that keep their release and change their build, which an installer would pass over."""
    now = environment.packages
    return [name for name, version in change.items() if (old := now.get(name)) and public(old) == version]


def _without(facts: Mapping[str, T], names: Container[str]) -> dict[str, T]:
    return {name: fact for name, fact in facts.items() if name not in names}


def moves(name: str, remedies: Iterable[Remedy], subject: Subject) -> dict[Version, float]:
    """The versions that `name` could take, each with its cost."""
    now = subject.version(name)
    if now is None and name in subject.environment.packages:
        return {}
    if name == "torch":
        return _torches(now, subject) if now else {}
    releases = sorted(_releases(name, remedies, subject.database))
    if now is None:
        return {release: _ANY_MOVE + _UNDATED_STEP * age for age, release in enumerate(reversed(releases))}
    tag = f"+{subject.torch_variant}" if name in _TAGGED_AS_TORCH and _is_from_pytorchs_index(subject) else ""
    costs = {release: _distance(name, release_of(now), release, releases, subject.database) for release in releases}
    return {Version(f"{release}{tag}") if tag else release: cost for release, cost in costs.items()}


def _releases(name: str, remedies: Iterable[Remedy], database: Database) -> set[Version]:
    if name in database.mined:
        return database.mined[name].releases.keys() - database.mined[name].yanked
    if name in database.companions:
        return {build.version for build in database.companions[name]}
    # Of any other package, the known releases are those in a stack and those that a finding names.
    clauses = (clause for remedy in remedies if remedy.package == name for clause in remedy.specifier)
    named = {Version(each.version) for each in clauses if each.operator in (">=", "==") and "*" not in each.version}
    return named | {stack.packages[name] for stack in database.stacks if name in stack.packages}


def _torches(now: Version, subject: Subject) -> dict[Version, float]:
    database, variant, from_index = subject.database, subject.torch_variant, _is_from_pytorchs_index(subject)
    if variant in ("rocm", "xpu") or is_vendors(now):
        return {}
    releases = sorted(_releases("torch", (), database))
    if variant == "cpu" and from_index and not subject.target.gpus:
        builds = {Version(f"{release}+cpu"): 0.0 for release in releases}
    else:
        builds = {
            build.version: _OTHER_BUILD * (not build.is_default and not (from_index and build.variant == variant))
            for build in sorted(runnable(subject.target, database), key=lambda build: build.version, reverse=True)
            if public(build.version) in releases and build != subject.torch_build
        }
    return {
        version: _TORCH + extra + _distance("torch", release_of(now), public(version), releases, database)
        for version, extra in builds.items()
    }


def _is_from_pytorchs_index(subject: Subject) -> bool:
    """A default wheel has a tag too, in its version.py."""
    torch, variant = subject.version("torch"), subject.torch_variant
    if torch is None or variant_of(torch) is None:
        return False
    return not any(
        each.is_default and (each.version, each.variant) == (public(torch), variant) for each in subject.builds
    )


def _distance(name: str, old: Version, new: Version, releases: Iterable[Version], database: Database) -> float:
    dates = database.releases(name)
    if old in dates and new in dates:
        span = abs((dates[new] - dates[old]).days) / 365
    else:
        low, high = sorted([old, new])
        span = _UNDATED_STEP * sum(low < release <= high for release in releases)
    return _ANY_MOVE + (_BACKWARDS + 2 * span if new < old else span)
