"""Which torch builds to try, and from where, in order of preference."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from ftenv.core.versions import public, specifier_for, variant_of
from ftenv.database.builds import TorchBuild
from ftenv.judge.evaluator.torch import runnable, with_assumed_driver
from ftenv.judge.planner.goal import Goal

BUILT_PER_VARIANT = ("torch", "torchvision", "torchaudio")


@dataclass(frozen=True)
class Channel:
    """Some releases of torch, in one build."""

    torch: SpecifierSet
    variant: str | None = None
    """A build on PyTorch's index, such as cu128; None for the default wheels."""

    def offers(self, version: Version) -> bool:
        return public(version) in self.torch and variant_of(version) == self.variant


def channels(goal: Goal) -> list[Channel]:
    """Return the channels to try: the existing lock's, then the default wheels, then PyTorch's index.

    The list is empty if the database knows every torch that the user allows, and none of them runs.
    """
    if goal.provided:
        return [Channel(SpecifierSet())]
    if not _allowed(goal.torch_builds, goal):
        return [Channel(SpecifierSet(), pinned_variant(goal))]

    # With no driver known, builds that most drivers run come before those that need a recent one.
    cautious = with_assumed_driver(goal.target, goal.database.hardware)
    targets = dict.fromkeys([cautious, goal.target])
    tiers = [_allowed(runnable(target, goal.database), goal) for target in targets]

    found = []
    for tier in tiers:
        if defaults := [build for build in tier if build.is_default]:
            found.append(_channel(defaults, None, goal))
    for tier in tiers:
        for variant, builds in _by_variant(tier, widest=tiers[-1]).items():
            found.append(_channel(builds, variant, goal))
    return sorted(dict.fromkeys(found), key=lambda channel: not _has_the_kept_torch(channel, goal))


def pinned_variant(goal: Goal) -> str | None:
    """Return the build that the user's pins name, as in torch==2.5.1+cu121."""
    for package in BUILT_PER_VARIANT:
        for clause in goal.specifier(package):
            try:
                variant = variant_of(Version(clause.version))
            except InvalidVersion:
                continue
            if variant and clause.operator.startswith("=="):
                return variant
    return None


def _allowed(builds: Iterable[TorchBuild], goal: Goal) -> list[TorchBuild]:
    """Return the builds that the user's pins allow."""
    limit = goal.specifier("torch")
    allowed = [build for build in builds if build.version in limit]
    if variant := pinned_variant(goal):
        return [build for build in allowed if variant_of(build.version) == variant]
    return allowed


def _by_variant(tier: Sequence[TorchBuild], widest: Sequence[TorchBuild]) -> dict[str, list[TorchBuild]]:
    """Group the builds of PyTorch's index, newest first, without those that a default wheel in `widest` equals."""
    defaults = {_release_and_cuda(build) for build in widest if build.is_default}
    variants: dict[str, list[TorchBuild]] = {}
    for build in sorted(tier, key=_release_and_cuda, reverse=True):
        if not build.is_default and _release_and_cuda(build) not in defaults:
            variants.setdefault(build.variant, []).append(build)
    return variants


def _release_and_cuda(build: TorchBuild) -> tuple[Version, Version]:
    return public(build.version), build.cuda or Version("0")


def _channel(builds: Iterable[TorchBuild], variant: str | None, goal: Goal) -> Channel:
    """Return a channel of these builds' releases. Under --latest, it is open above the newest known release."""
    known = {public(build.version) for build in goal.torch_builds}
    limit = specifier_for({public(build.version) for build in builds}, known)
    if goal.latest and max(known) in limit:
        limit = SpecifierSet(clause for clause in limit if clause.operator != "<=")
    return Channel(limit, variant)


def _has_the_kept_torch(channel: Channel, goal: Goal) -> bool:
    return any(pin.name == "torch" and pin.version and channel.offers(pin.version) for pin in goal.kept)
