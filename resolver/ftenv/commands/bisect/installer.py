"""Putting one stack after another into the same environment."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ftenv.commands.bisect.ends import Ends, Pins
from ftenv.commands.trial import Trial
from ftenv.core.lock import Lock, StoredRequest, Verification
from ftenv.core.pin import Pin
from ftenv.core.solving import Problem
from ftenv.database.database import Database
from ftenv.judge.bisection.needs import Demand, demands_in
from ftenv.judge.planner.lessons import Needs


@dataclass(frozen=True)
class StackInstaller:
    trial: Trial
    ends: Ends
    database: Database

    def install(self, pins: Pins) -> dict[str, Needs]:
        """Make the environment hold exactly `pins`, and return what each requires."""
        lock = Lock(
            format=1,
            request=StoredRequest(indexes=self.ends.uv.indexes),
            target=self.ends.uv.target,
            verification=Verification("unknown"),
            decisions=(),
            packages=tuple(pins.values()),
            source_builds=tuple(name for name in pins if name in self.database.packages.compiled),
        )
        self.trial.install_lock(lock, Path(), self.database.packages)
        installation = self.trial.interpreter.installation
        declared = installation.requirements if installation else {}
        return {name: tuple((each.name, str(each.specifier)) for each in declared.get(name, ())) for name in pins}

    def fillers(self, unmet: Collection[Demand], pins: Pins, needs: Mapping[str, Needs]) -> list[Pin]:
        """Return releases that meet the demands, and whatever those need that the stack lacks."""
        names = {demand.name for demand in unmet}
        lines = sorted({demand.name + demand.specifier for demand in demands_in(needs) if demand.name in names})
        answer = self.ends.uv.solve(Problem(tuple(lines), preferred=_releases(pins.values())))
        return [Pin(pin.name, pin.version) for pin in answer if pin.name in names or pin.name not in pins]


def _releases(pins: Iterable[Pin]) -> tuple[Pin, ...]:
    return tuple(pin for pin in pins if not pin.url)
