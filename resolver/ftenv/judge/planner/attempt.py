"""One question to the solver, and its answer."""

from dataclasses import dataclass, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.finding import Report
from ftenv.core.pin import Pin
from ftenv.core.solving import Problem
from ftenv.core.versions import public, variant_of
from ftenv.database.stacks import Stack
from ftenv.judge.planner.channels import BUILT_PER_VARIANT, Channel
from ftenv.judge.planner.goal import Exclusion, Goal
from ftenv.judge.planner.stacks import newest_torch


@dataclass(frozen=True)
class Attempt:
    channel: Channel
    pages: tuple[str, ...] = ()
    """The packages to look for on PyTorch's index."""
    steps: tuple[Exclusion, ...] = ()
    grounded: bool = True
    """Whether packages are held to the releases that the database knows."""
    anchor: SpecifierSet | None = None
    """The limit on torch that picks the starting stack, once later steps are not to change that stack."""

    def limit(self, package: str) -> SpecifierSet:
        limit = self.channel.torch if package == "torch" else SpecifierSet()
        for step in self.steps:
            limit &= step.remedy.specifier if step.remedy.package == package else SpecifierSet()
        return limit

    def then(self, *steps: Exclusion) -> "Attempt":
        return replace(self, steps=(*self.steps, *steps))

    @property
    def torch_for_start(self) -> SpecifierSet:
        return self.limit("torch") if self.anchor is None else self.anchor

    def problem(self, goal: Goal, start: Stack | None, find_links: tuple[str, ...]) -> Problem:
        remedies = [step.remedy for step in self.steps]
        ground = goal.ground.items() if self.grounded else ()
        return Problem(
            requirements=(*goal.requirements, *(remedy.package for remedy in remedies if remedy.install)),
            constraints=(
                *map(str, goal.wanted.constraints),
                f"torch{self.channel.torch}",
                *(f"{name}{limit}" for name, limit in ground),
                *map(str, remedies),
            ),
            preferred=self._preferred(goal, start),
            find_links=find_links,
            provided=goal.provided,
        )

    def _preferred(self, goal: Goal, start: Stack | None) -> tuple[Pin, ...]:
        versions = dict(start.packages) if start else {}
        if start:
            versions["torch"] = newest_torch(goal.database, start, goal.specifier("torch") & self.limit("torch"))
            # torch needs it from Python 3.12 on, so a stack that trained on 3.11 may lack it.
            seen = [each.packages["setuptools"] for each in goal.database.stacks if "setuptools" in each.packages]
            if seen:
                versions.setdefault("setuptools", max(seen))
        preferred = {name: Pin(name, version) for name, version in versions.items()}
        preferred |= {pin.name: pin for pin in goal.kept if not pin.url}
        prebuilt = goal.database.features.prebuilt
        preferred |= {
            p.name: Pin(p.name, public(p.version)) for p in goal.kept if p.url and p.version and p.name in prebuilt
        }
        variant = self.channel.variant
        for name in BUILT_PER_VARIANT:
            version = preferred[name].version if name in preferred else None
            if version and variant_of(version) != variant:
                preferred[name] = Pin(name, Version(f"{version.public}+{variant}" if variant else version.public))
        return tuple(pin for name, pin in preferred.items() if name not in goal.freed)


@dataclass(frozen=True)
class Candidate:
    attempt: Attempt
    pins: tuple[Pin, ...]
    report: Report
    start: Stack | None
    links: tuple[str, ...]

    def version(self, package: str) -> Version | None:
        return next((pin.version for pin in self.pins if pin.name == package), None)
