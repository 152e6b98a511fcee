"""The search's own bookkeeping: what it tried, and what came of it. Nothing outside the planner sees these."""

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
    """What the search adds to the goal to make one problem for the solver."""

    channel: Channel
    pages: tuple[str, ...] = ()
    """The packages to look for on PyTorch's index."""
    exclusions: tuple[Exclusion, ...] = ()
    within_known_bounds: bool = True
    """Whether packages are held to the releases that the database knows."""
    anchor: SpecifierSet | None = None
    """The limit on torch that picks the starting stack, once later exclusions are not to change that stack."""

    def limit(self, package: str) -> SpecifierSet:
        """Return the limit that this attempt puts on `package`, beside the user's own."""
        limit = self.channel.torch if package == "torch" else SpecifierSet()
        for exclusion in self.exclusions:
            if exclusion.remedy.package == package:
                limit &= exclusion.remedy.specifier
        return limit

    def excluding(self, *exclusions: Exclusion) -> "Attempt":
        """Return this attempt with more exclusions."""
        return replace(self, exclusions=self.exclusions + exclusions)

    @property
    def torch_for_start(self) -> SpecifierSet:
        """The limit on torch by which the starting stack is picked."""
        return self.limit("torch") if self.anchor is None else self.anchor

    def problem(self, goal: Goal, start: Stack | None, find_links: tuple[str, ...]) -> Problem:
        """Return the question for the solver, which prefers the versions of the stack `start`."""
        remedies = [exclusion.remedy for exclusion in self.exclusions]

        requirements = list(goal.requirement_lines)
        requirements += [remedy.package for remedy in remedies if remedy.install]

        constraints = [str(constraint) for constraint in goal.wanted.constraints]
        constraints.append(f"torch{self.channel.torch}")
        if self.within_known_bounds:
            constraints += [f"{name}{bounds}" for name, bounds in goal.known_bounds.items()]
        constraints += [str(remedy) for remedy in remedies]

        return Problem(
            requirements=tuple(requirements),
            constraints=tuple(constraints),
            preferred=self._preferred(goal, start),
            find_links=find_links,
            provided=goal.provided,
        )

    def _preferred(self, goal: Goal, start: Stack | None) -> tuple[Pin, ...]:
        """Return the existing lock's pins over the stack's, in this channel's builds."""
        preferred = self._pins_of_stack(goal, start) if start else {}
        for pin in goal.kept:
            if not pin.url:
                preferred[pin.name] = pin
        for pin in goal.kept:
            # A prebuilt wheel is chosen after the search, so the solver is given only its release.
            if pin.url and pin.version and pin.name in goal.database.features.prebuilt:
                preferred[pin.name] = Pin(pin.name, public(pin.version))

        variant = self.channel.variant
        for name in BUILT_PER_VARIANT:
            version = preferred[name].version if name in preferred else None
            if version and variant_of(version) != variant:
                tag = f"+{variant}" if variant else ""
                preferred[name] = Pin(name, Version(version.public + tag))
        return tuple(pin for name, pin in preferred.items() if name not in goal.upgrading)

    def _pins_of_stack(self, goal: Goal, start: Stack) -> dict[str, Pin]:
        database = goal.database
        versions = dict(start.packages)
        versions["torch"] = newest_torch(database, start, goal.specifier("torch") & self.limit("torch"))
        # torch needs it from Python 3.12 on, so a stack that trained on 3.11 may lack it.
        seen = [stack.packages["setuptools"] for stack in database.stacks if "setuptools" in stack.packages]
        if seen:
            versions.setdefault("setuptools", max(seen))
        return {name: Pin(name, version) for name, version in versions.items()}


@dataclass(frozen=True)
class Candidate:
    """The solver's answer to an attempt, and the evaluator's objections to it."""

    attempt: Attempt
    pins: tuple[Pin, ...]
    report: Report
    start: Stack | None
    """The known-good stack whose versions were preferred."""
    links: tuple[str, ...]
    """The pages of PyTorch's index that the solver was given."""

    def version(self, package: str) -> Version | None:
        """Return the version of `package`, or None if the answer has none."""
        for pin in self.pins:
            if pin.name == package:
                return pin.version
        return None
