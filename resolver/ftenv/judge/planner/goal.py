"""All that the planner needs to know: what to install, for which target, and what limits each package."""

import datetime
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Remedy, Report
from ftenv.core.lock import environment_of
from ftenv.core.pin import Pin
from ftenv.core.requirements import Requirements, Source
from ftenv.core.run.plan import RunPlan
from ftenv.core.target import Target
from ftenv.core.versions import release_of, without_tags
from ftenv.database.builds import TorchBuild
from ftenv.database.database import Database
from ftenv.judge.evaluator.evaluate import evaluate


@dataclass(frozen=True)
class Exclusion:
    """A constraint that ftenv adds to the user's own, and the reason for it."""

    remedy: Remedy
    was: Version | None
    """The version that it moves away from."""
    rule: str
    reason: str


@dataclass(frozen=True)
class Goal:
    """A request that has been read, and made concrete for one target."""

    wanted: Requirements
    features: frozenset[str]
    """The features that the user named, with all that they imply."""
    target: Target
    database: Database
    kept: tuple[Pin, ...] = ()
    """The existing lock's pins, which stay wherever they fit."""
    upgrading: frozenset[str] = frozenset()
    """Packages to take at their newest, whatever the existing lock or a stack has."""
    latest: bool = False
    """Whether to start from the newest releases instead of from what the database knows."""
    allowed: frozenset[str] = frozenset()
    """The ids of findings that the user has overridden."""
    provided: tuple[Pin, ...] = ()
    """Packages that are already installed where the lock will be, and are not to be touched."""
    exclusions: tuple[Exclusion, ...] = ()
    """Constraints that hold from the start, such as one against a release that failed to train."""
    run: RunPlan | None = None
    """What the run's configs and script ask for. The features that they reveal count as named."""
    as_of: datetime.date | None = None

    # What to install

    @cached_property
    def named(self) -> frozenset[str]:
        """The packages that the user asked for by name."""
        return frozenset(name for name, _ in self._applying(self.wanted.requirements))

    @cached_property
    def urls(self) -> tuple[str, ...]:
        """The places that packages are asked to come from."""
        urls = [requirement.url for _, requirement in self._applying(self.wanted.requirements) if requirement.url]
        urls += [source.url for source in self._sources]
        return tuple(urls)

    @cached_property
    def features_in_use(self) -> frozenset[str]:
        """The features that the user named, and those that the run's files reveal."""
        if self.run is None:
            return self.features
        table = self.database.features
        revealed = self.run.features_on(self.target) & table.features.keys()
        return self.features | table.expand(revealed)

    @cached_property
    def added(self) -> Mapping[str, str]:
        """The packages that the user did not name, each with the reason for adding it."""
        table = self.database.features
        reasons = {"torch": "training needs it"}
        for feature in sorted(self.features_in_use):
            for package in table.features[feature].packages:
                reasons[package] = f"added for {feature}"

        present = self.named | reasons.keys()
        for name in sorted(present & table.needs.keys()):
            need = table.needs[name]
            needed = dict.fromkeys(need.packages, f"added: {need.reason}")
            reasons = needed | reasons
        return {name: reason for name, reason in reasons.items() if name not in self.named}

    @property
    def requirement_lines(self) -> tuple[str, ...]:
        """What a solver is asked to install. It is sorted, because a solver's choices can depend on the order."""
        lines = sorted(str(requirement) for requirement in self.wanted.requirements)
        lines += sorted(str(replace(source, marker="")) for source in self._sources)
        lines += sorted(self.added)
        return tuple(lines)

    # What limits each package

    @cached_property
    def specifiers(self) -> Mapping[str, SpecifierSet]:
        """The user's limits on each package that has any."""
        limits: dict[str, SpecifierSet] = {}
        for name, requirement in self._applying(self.wanted.requirements + self.wanted.constraints):
            if requirement.specifier:
                limits[name] = limits.get(name, SpecifierSet()) & requirement.specifier
        for pin in self.provided:
            limits[pin.name] = SpecifierSet(f"=={release_of(pin.version)}" if pin.version else "")
        return limits

    def specifier(self, package: str) -> SpecifierSet:
        """Return the user's limit on `package`, which is empty if there is none."""
        return self.specifiers.get(package, SpecifierSet())

    @cached_property
    def known_bounds(self) -> Mapping[str, SpecifierSet]:
        """What keeps each package among the releases that the database knows, unless it is asked to leave them."""
        locked = {pin.name: pin.version for pin in self.kept}
        from_urls = {name for name, requirement in self._applying(self.wanted.requirements) if requirement.url}
        limits: dict[str, SpecifierSet] = {}
        for name, bound in self._ends_of_the_database():
            version = locked.get(name)
            is_asked_outside = (bound & self.specifier(name)).is_unsatisfiable()
            is_locked_outside = version is not None and version not in bound
            if is_asked_outside or is_locked_outside or name in from_urls:
                continue
            limits[name] = limits.get(name, SpecifierSet()) & bound
        return limits

    @property
    def torch_builds(self) -> tuple[TorchBuild, ...]:
        """Every known build for the target's CPU architecture."""
        return self.database.torch_for(self.target.arch or "x86_64")

    def keeps(self, package: str, version: Version | None) -> bool:
        """Return whether the existing lock's pin of `package` is kept, and is at `version`."""
        return any(pin.name == package and pin.version == version for pin in self.kept)

    def above_floor(self, remedy: Remedy) -> Remedy:
        """Return `remedy`, kept from sending its package back to a release that nothing is known about."""
        floor = self.database.features.floors.get(remedy.package)
        if floor is None:
            return remedy
        return replace(remedy, specifier=remedy.specifier & f">={floor}")

    def admits(self, remedy: Remedy, limit: SpecifierSet) -> bool:
        """Return whether some release meets `remedy`, the user's limits and `limit`."""
        name = remedy.package
        together = remedy.specifier & self.specifier(name) & limit
        if together.is_unsatisfiable():
            return False
        known = self.database.releases(name)
        if not known or any(without_tags(together).filter(known)):
            return True

        # Between the known releases there are no others; only past their ends may there be.
        together &= self.known_bounds.get(name, SpecifierSet())
        older = together & f"<{min(known)}"
        newer = together & f">{max(known)}"
        return not (older.is_unsatisfiable() and newer.is_unsatisfiable())

    # Judging versions

    def environment(self, pins: Iterable[Pin]) -> Environment:
        """Return the environment that installing `pins` would make, as the run would use it."""
        environment = environment_of(tuple(pins), self.features_in_use, self.allowed)
        if self.run is None:
            return environment
        return environment.with_run(self.run, self.target)

    def judge(self, pins: Iterable[Pin]) -> Report:
        """Return everything that the evaluator has to say about `pins`."""
        return evaluate(self.environment(pins), self.target, self.database)

    def objections(self, environment: Environment) -> Report:
        """Return the findings that bear on the choice of versions.

        One that only the run's files bring, and that has no remedy, is a fault of those files. No choice of
        versions answers it, so it is left out here, and reported by `judge`.
        """
        report = evaluate(environment, self.target, self.database)
        if environment.run is None:
            return report
        without_run = evaluate(replace(environment, run=None), self.target, self.database)
        found_anyway = {finding.id for finding in without_run.findings}
        findings = [finding for finding in report.findings if finding.remedies or finding.id in found_anyway]
        return Report(tuple(findings), report.not_checked)

    # Related goals

    def excluding(self, exclusions: Sequence[Exclusion]) -> "Goal":
        """Return this goal with `exclusions` in place of its own."""
        return replace(self, exclusions=tuple(exclusions))

    def with_limits(self, limits: Mapping[str, SpecifierSet]) -> "Goal":
        """Return this goal with the user's limits on some packages replaced."""
        wanted = replace(
            self.wanted,
            requirements=tuple(_with_limit(each, limits) for each in self.wanted.requirements),
            constraints=tuple(_with_limit(each, limits) for each in self.wanted.constraints),
        )
        return replace(self, wanted=wanted)

    @cached_property
    def _sources(self) -> tuple[Source, ...]:
        """The sources whose markers hold on the target."""
        markers = self.target.markers
        return tuple(each for each in self.wanted.sources if not each.marker or Marker(each.marker).evaluate(markers))

    def _applying(self, requirements: Iterable[Requirement]) -> Iterator[tuple[str, Requirement]]:
        """Yield the requirements whose markers hold on the target, each after its normalized name."""
        for requirement in requirements:
            if requirement.marker is None or requirement.marker.evaluate(self.target.markers):
                yield canonicalize_name(requirement.name), requirement

    def _ends_of_the_database(self) -> Iterator[tuple[str, SpecifierSet]]:
        """Yield each package's floor, and its newest known release. torch is limited by its channel instead."""
        for name, floor in self.database.features.floors.items():
            yield name, SpecifierSet(f">={floor}")
        if self.latest:
            return
        for name, mined in self.database.mined.items():
            if name != "torch":
                yield name, SpecifierSet(f"<={mined.newest}")


def _with_limit(requirement: Requirement, limits: Mapping[str, SpecifierSet]) -> Requirement:
    copy = Requirement(str(requirement))
    name = canonicalize_name(copy.name)
    if name in limits and not copy.url:
        copy.specifier = limits[name]
    return copy
