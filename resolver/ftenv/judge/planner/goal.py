"""A request made concrete for one target: what to install, and what limits each package."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Remedy
from ftenv.core.lock import environment_of
from ftenv.core.pin import Pin
from ftenv.core.requirements import Requirements, Source
from ftenv.core.target import Target
from ftenv.core.versions import release_of, without_tags
from ftenv.database.builds import TorchBuild
from ftenv.database.database import Database


@dataclass(frozen=True)
class Exclusion:
    """A remedy that was applied, the version that it moved away from, and why."""

    remedy: Remedy
    was: Version | None
    rule: str
    reason: str


@dataclass(frozen=True)
class Goal:
    wanted: Requirements
    features: frozenset[str]
    target: Target
    database: Database
    kept: tuple[Pin, ...] = ()
    """The existing lock's pins, which stay wherever they fit."""
    freed: frozenset[str] = frozenset()
    """Packages to take at their newest, whatever the existing lock or a stack has."""
    latest: bool = False
    """Whether to start from the newest releases instead of from what the database knows."""
    allowed: frozenset[str] = frozenset()
    provided: tuple[Pin, ...] = ()
    """Already installed where the lock will be, and not to be touched."""
    shunned: tuple[Exclusion, ...] = ()

    @cached_property
    def named(self) -> frozenset[str]:
        return frozenset(name for name, _ in self._applying(self.wanted.requirements))

    @cached_property
    def urls(self) -> tuple[str, ...]:
        """The places that packages are asked to come from."""
        named = (each.url for _, each in self._applying(self.wanted.requirements) if each.url)
        return (*named, *(source.url for source in self._sources))

    @cached_property
    def _sources(self) -> tuple[Source, ...]:
        """Those that apply to the target."""
        markers = self.target.markers
        return tuple(each for each in self.wanted.sources if not each.marker or Marker(each.marker).evaluate(markers))

    @cached_property
    def specifiers(self) -> Mapping[str, SpecifierSet]:
        """The user's limits on each package that has any."""
        limits: dict[str, SpecifierSet] = {}
        for name, requirement in self._applying((*self.wanted.requirements, *self.wanted.constraints)):
            if requirement.specifier:
                limits[name] = limits.get(name, SpecifierSet()) & requirement.specifier
        for pin in self.provided:
            limits[pin.name] = SpecifierSet(f"=={release_of(pin.version)}" if pin.version else "")
        return limits

    @cached_property
    def ground(self) -> Mapping[str, SpecifierSet]:
        """What keeps each package among the releases that the database knows, unless it is asked to leave them."""
        database = self.database
        bounds = [(name, f">={floor}") for name, floor in database.features.floors.items()]
        if not self.latest:
            bounds += [(name, f"<={mined.newest}") for name, mined in database.mined.items() if name != "torch"]
        locked = {pin.name: pin.version for pin in self.kept}
        from_urls = {name for name, requirement in self._applying(self.wanted.requirements) if requirement.url}
        limits: dict[str, SpecifierSet] = {}
        for name, text in bounds:
            bound, version = SpecifierSet(text), locked.get(name)
            is_left = (bound & self.specifier(name)).is_unsatisfiable() or (version and version not in bound)
            if not is_left and name not in from_urls:
                limits[name] = limits.get(name, SpecifierSet()) & bound
        return limits

    @cached_property
    def added(self) -> Mapping[str, str]:
        """Packages that the user did not name, each with the reason for it."""
        table = self.database.features
        reasons = {"torch": "training needs it"}
        for feature in sorted(self.features):
            reasons |= dict.fromkeys(table.features[feature].packages, f"added for {feature}")
        for name in sorted((self.named | reasons.keys()) & table.needs.keys()):
            reasons = dict.fromkeys(table.needs[name].packages, f"added: {table.needs[name].reason}") | reasons
        return {name: reason for name, reason in reasons.items() if name not in self.named}

    @property
    def torch_builds(self) -> tuple[TorchBuild, ...]:
        """Every known build for the target's CPU architecture."""
        return self.database.torch_for(self.target.arch or "x86_64")

    @property
    def requirements(self) -> tuple[str, ...]:
        # Sorted, because a solver's choices can depend on the order.
        return (
            *sorted(map(str, self.wanted.requirements)),
            *sorted(str(replace(source, marker="")) for source in self._sources),
            *sorted(self.added),
        )

    def specifier(self, package: str) -> SpecifierSet:
        return self.specifiers.get(package, SpecifierSet())

    def bounded(self, remedy: Remedy) -> Remedy:
        """`remedy`, kept from sending its package back to a release that nothing is known about."""
        floor = self.database.features.floors.get(remedy.package)
        return replace(remedy, specifier=remedy.specifier & f">={floor}") if floor else remedy

    def admits(self, remedy: Remedy, limit: SpecifierSet) -> bool:
        """Whether some release meets `remedy`, the user's limits and `limit`."""
        name = remedy.package
        together = remedy.specifier & self.specifier(name) & limit
        if together.is_unsatisfiable():
            return False
        # Between the known releases there are no others; only past their ends may there be.
        known = self.database.releases(name)
        if not known or any(without_tags(together).filter(known)):
            return True
        beyond = (f"<{min(known)}", f">{max(known)}")
        return not all((together & self.ground.get(name, "") & side).is_unsatisfiable() for side in beyond)

    def environment(self, pins: Iterable[Pin]) -> Environment:
        return environment_of(tuple(pins), self.features, self.allowed)

    def shunning(self, steps: Sequence[Exclusion]) -> "Goal":
        return replace(self, shunned=tuple(steps))

    def with_limits(self, limits: Mapping[str, SpecifierSet]) -> "Goal":
        """With the user's limits on some packages replaced."""

        def changed(requirement: Requirement) -> Requirement:
            copy = Requirement(str(requirement))
            copy.specifier = copy.specifier if copy.url else limits.get(canonicalize_name(copy.name), copy.specifier)
            return copy

        wanted = self.wanted
        requirements, constraints = (tuple(map(changed, each)) for each in (wanted.requirements, wanted.constraints))
        return replace(self, wanted=replace(wanted, requirements=requirements, constraints=constraints))

    def _applying(self, requirements: tuple[Requirement, ...]) -> Iterator[tuple[str, Requirement]]:
        for requirement in requirements:
            if requirement.marker is None or requirement.marker.evaluate(self.target.markers):
                yield canonicalize_name(requirement.name), requirement
