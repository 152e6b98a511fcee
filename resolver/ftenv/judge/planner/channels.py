"""Which torch builds to try, and from where, in order of preference."""

from collections.abc import Iterable
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from ftenv.core.versions import only, public, variant_of
from ftenv.database.builds import TorchBuild
from ftenv.judge.evaluator.torch import runnable, with_assumed_driver
from ftenv.judge.planner.goal import Goal

BUILT_PER_VARIANT = ("torch", "torchvision", "torchaudio")


@dataclass(frozen=True)
class Channel:
    torch: SpecifierSet
    variant: str | None = None
    """A build on PyTorch's index, such as cu128; None for the default wheels."""

    def offers(self, version: Version) -> bool:
        return public(version) in self.torch and variant_of(version) == self.variant


def channels(goal: Goal) -> list[Channel]:
    """The existing lock's channel comes first.

    Empty if the database knows every torch that the user allows, and none of them runs.
    """
    database, target = goal.database, goal.target
    limit, tag = goal.specifier("torch"), pinned_variant(goal)
    known = goal.torch_builds

    def allowed(builds: Iterable[TorchBuild]) -> list[TorchBuild]:
        return [build for build in builds if build.version in limit and tag in (None, variant_of(build.version))]

    if goal.provided:
        return [Channel(SpecifierSet())]
    if not allowed(known):
        return [Channel(SpecifierSet(), tag)]

    def channel(builds: list[TorchBuild], variant: str | None) -> Channel:
        releases = {public(build.version) for build in known}
        limit = only({public(build.version) for build in builds}, releases)
        if goal.latest and max(releases) in limit:
            limit = SpecifierSet(clause for clause in limit if clause.operator != "<=")
        return Channel(limit, variant)

    # With no driver known, builds that most drivers run come before those that need a recent one.
    targets = dict.fromkeys([with_assumed_driver(target, database.hardware), target])
    tiers = [allowed(runnable(each, database)) for each in targets]
    defaults = [[build for build in tier if build.is_default] for tier in tiers]
    found = [channel(builds, None) for builds in defaults if builds]
    same_as_default = {(build.version, build.cuda) for build in defaults[-1]}
    for tier in tiers:
        variants: dict[str, list[TorchBuild]] = {}
        for build in sorted(tier, key=lambda build: (public(build.version), build.cuda or Version("0")), reverse=True):
            if not build.is_default and (public(build.version), build.cuda) not in same_as_default:
                variants.setdefault(build.variant, []).append(build)
        found += [channel(builds, variant) for variant, builds in variants.items()]
    kept = [pin.version for pin in goal.kept if pin.name == "torch" and pin.version]
    return sorted(dict.fromkeys(found), key=lambda each: not any(map(each.offers, kept)))


def pinned_variant(goal: Goal) -> str | None:
    """The build that the user's pins name, as in torch==2.5.1+cu121."""
    for package in BUILT_PER_VARIANT:
        for clause in goal.specifier(package):
            try:
                variant = variant_of(Version(clause.version))
            except InvalidVersion:
                continue
            if variant and clause.operator.startswith("=="):
                return variant
    return None
