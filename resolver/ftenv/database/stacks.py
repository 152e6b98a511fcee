"""Known-good stacks: exact versions that passed the smoke train."""

import datetime
from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum
from typing import Annotated

from msgspec import Meta
from packaging.version import Version

from ftenv.core.record import Record
from ftenv.core.target import Driver, Target
from ftenv.core.versions import public, variant_of
from ftenv.database.builds import TorchBuild
from ftenv.database.rules import Features
from ftenv.database.scenarios import IN_EVERY_SCENARIO, SCENARIOS, is_particular, scenario_packages, scenario_uses

_PLAIN_SCENARIOS = ("single", "ddp")


class GpuProof(IntEnum):
    """How near to a target's GPUs a stack was proven. Nearer is greater."""

    NONE = 0
    OTHER_GPU = 1
    SAME_ARCHITECTURE = 2

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


class SmokeRun(Record, frozen=True):
    date: datetime.date
    where: Annotated[str, Meta(pattern=r"\A(cpu-gloo|cuda|nccl) x[0-9]+\Z")]
    python: str
    arch: str
    passed: Annotated[tuple[str, ...], Meta(min_length=1)]
    skipped: tuple[str, ...] = ()
    gpu: str | None = None
    failed: tuple[str, ...] = ()
    capability: Version | None = None
    """That of its GPUs, if they all have the same."""
    driver: Driver | None = None

    @property
    def is_on_a_gpu(self) -> bool:
        return not self.where.startswith("cpu")

    @property
    def has_trained(self) -> bool:
        """Whether it passed more than the checks of the devices and of the imports."""
        return any(name != "devices" and not name.startswith("import") for name in self.passed)

    @property
    def is_gpu_proof(self) -> bool:
        return self.is_on_a_gpu and self.has_trained and not self.failed

    @property
    def place(self) -> str:
        """The ranks, and any GPU and driver: `nccl x8 on NVIDIA H100, driver 580.65.06`."""
        text = self.where
        if self.gpu:
            text += f" on {self.gpu}"
        if self.driver:
            text += f", driver {self.driver}"
        return text

    @property
    def untrained(self) -> dict[str, str]:
        """Why each model's or framework's scenario that was skipped was."""
        lines = (line.partition(": ") for line in self.skipped)
        return {name: reason for name, _, reason in lines if is_particular(name)}

    def __str__(self) -> str:
        text = f"{self.place}, {self.arch}, Python {self.python}, {self.date}"
        if self.untrained:
            text += f", without training {' or '.join(self.untrained)}"
        if self.failed:
            text += f", but failed {' and '.join(self.failed)}"
        return text


class Stack(Record, frozen=True):
    id: str
    runs: Annotated[tuple[SmokeRun, ...], Meta(min_length=1)]
    packages: dict[str, Version]

    @property
    def is_flawed(self) -> bool:
        """Whether some scenario failed, though it trains."""
        return any(run.failed for run in self.runs)

    @property
    def gpu_proofs(self) -> tuple[SmokeRun, ...]:
        """The runs that prove it on a GPU. A stack that has failed anywhere has none."""
        return () if self.is_flawed else tuple(run for run in self.runs if run.is_gpu_proof)

    def proof_for(self, target: Target) -> GpuProof:
        """An architecture is a compute capability with the CPU's own, since each pair has kernels of its own."""
        if not self.gpu_proofs or target.gpus == ():
            return GpuProof.NONE
        proven = {run.capability for run in self.gpu_proofs if target.arch in (None, run.arch)}
        if target.models and target.models.keys() <= proven:
            return GpuProof.SAME_ARCHITECTURE
        return GpuProof.OTHER_GPU


def describe_proof(stacks: Iterable[Stack]) -> str:
    """Return, in a few words, on which GPUs the stacks were proven; or that they were on none."""
    places = []
    has_met_a_gpu = False
    for stack in stacks:
        places += [run.place for run in stack.gpu_proofs]
        has_met_a_gpu = has_met_a_gpu or any(run.is_on_a_gpu for run in stack.runs)
    if places:
        return f"proven on a GPU ({'; '.join(dict.fromkeys(places))})"
    return "run on a GPU, but not proven there" if has_met_a_gpu else "trained only on a CPU"


def as_on_the_index(packages: Mapping[str, Version], builds: Iterable[TorchBuild]) -> dict[str, Version]:
    """Return installed versions as their index names them. `builds` are torch's for that CPU architecture."""
    torch = packages["torch"]
    default_builds = {(build.version, build.variant) for build in builds if build.is_default}
    if (public(torch), variant_of(torch)) not in default_builds:
        return dict(packages)

    # The default index knows its wheels without the tag that their version.py carries.
    variant = variant_of(torch)
    return {name: public(each) if variant_of(each) == variant else each for name, each in packages.items()}


def trained_packages(stack: Stack, features: Features) -> frozenset[str]:
    """Return the packages that the stack speaks for, even if it failed some scenario.

    It speaks for none unless plain training passed. For a package that only some scenarios use, as trl is, one of
    those must have passed and none failed.
    """
    passed = {name for run in stack.runs for name in run.passed}
    failed = {name for run in stack.runs for name in run.failed}
    if passed.isdisjoint(_PLAIN_SCENARIOS) or not failed.isdisjoint(_PLAIN_SCENARIOS):
        return frozenset()

    def used_by(scenarios: Iterable[str]) -> set[str]:
        return {package for name in scenarios for package in scenario_packages(name, features)}

    untried = used_by(SCENARIOS) - used_by(passed)
    doubted = (untried | used_by(failed)).difference(IN_EVERY_SCENARIO)
    return frozenset(stack.packages.keys() - doubted)


def fails_with(stack: Stack, in_use: Collection[str]) -> bool:
    """Return whether the stack failed a scenario that tries some of these features, and no others."""
    tried = [scenario_uses(name).features for run in stack.runs for name in run.failed]
    return any(features and all(feature in in_use for feature in features) for features in tried)


def failed_and_needed(stack: Stack, features: Features, packages: Collection[str]) -> tuple[str, ...]:
    """Return the scenarios that the stack failed in any run, less those for which a lock lacks a package.

    `packages` are the names in the lock. A feature that was not named may still be used, so it rules nothing out.
    """
    needed = []
    for run in stack.runs:
        for scenario in run.failed:
            if all(package in packages for package in scenario_packages(scenario, features)):
                needed.append(scenario)
    return tuple(dict.fromkeys(needed))
