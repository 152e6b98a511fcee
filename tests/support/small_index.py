"""An index in memory for a small database, with a complete solver that chooses as uv does."""

import datetime

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.indexes import Indexes
from ftenv.core.pin import Pin
from ftenv.core.solving import ConflictError
from support.small_database import TODAY, Release

OUTSIDER = "plugin"


def add_an_outsider(world):
    """Give the world a package that its database does not know, and that requires some that it does."""
    world.releases[OUTSIDER] = {}
    for major in range(1, world.random.randint(2, 4)):
        requires = {name: world.span(name) for name in world.names if world.chance(0.35)}
        day = TODAY - datetime.timedelta(200 * (4 - major))
        world.releases[OUTSIDER][Version(f"{major}.0")] = Release(day, requires)


class SmallIndex:
    """It has the releases that pass `has`. Tagged builds of torch are only on their own pages."""

    indexes = Indexes()

    def __init__(self, world, has):
        self._world = world
        self._has = has

    def solve(self, problem):
        limits = {}
        for line in map(Requirement, (*problem.requirements, *problem.constraints)):
            limits[line.name] = limits.get(line.name, SpecifierSet()) & line.specifier
        roots = [Requirement(line).name for line in problem.requirements]
        chosen = self._extend({}, roots, limits, problem)
        if chosen is None:
            raise ConflictError(f"no releases of {', '.join(sorted(limits))} go together")

        pins = []
        for name, version in sorted(chosen.items()):
            via = [parent for parent in sorted(chosen) if name in self._world.release(parent, chosen[parent]).requires]
            pins.append(Pin(name, version, via=tuple(via)))
        return tuple(pins)

    def _extend(self, chosen, pending, limits, problem):
        """Decide the first package that is pending: its preferred version first, and then from the newest down."""
        pending = [name for name in pending if name not in chosen]
        if not pending:
            return chosen
        name = pending[0]
        versions = self._versions(name, limits.get(name, SpecifierSet()), problem.find_links)
        preferred = [pin.version for pin in problem.preferred if pin.name == name]
        for version in sorted(versions, key=lambda version: (version in preferred, version), reverse=True):
            requires = self._world.release(name, version).requires
            if any(other in chosen and chosen[other] not in span for other, span in requires.items()):
                continue
            narrowed = limits | {other: span & limits.get(other, "") for other, span in requires.items()}
            if found := self._extend(chosen | {name: version}, [*pending, *requires], narrowed, problem):
                return found
        return None

    def _versions(self, name, limit, find_links):
        versions = [each for each in self._world.values(name) if each in limit and self._has(name, each)]
        return [each for each in versions if not each.local or any(f"/{each.local}/" in link for link in find_links)]

    def requirements(self, pins, problem):
        requires = {pin.name: self._world.release(pin.name, pin.version).requires for pin in pins}
        return {name: tuple((other, str(span)) for other, span in spans.items()) for name, spans in requires.items()}

    def newest(self, requirement, find_links):
        line = Requirement(requirement)
        return max(self._versions(line.name, line.specifier, find_links), default=None)

    def uploaded(self, pins, find_links):
        return {pin.name: self._world.release(pin.name, pin.version).day for pin in pins}
