"""The stack in which a release is trained: what `lock` gives for it, among the other swept packages of its time."""

import datetime
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.version import Version

from ftenv.commands.lock.locker import Locker
from ftenv.commands.lock.request import LockRequest
from ftenv.core.errors import NoSolutionError
from ftenv.core.lock import Lock
from ftenv.core.reporter import Reporter
from ftenv.core.target_flags import TargetFlags
from ftenv.database.database import Database
from ftenv.database.scenarios import IN_EVERY_SCENARIO
from ftenv.database.sweeps import SweptStack
from ftenv.judge.evaluator.evaluate import overridable
from ftenv.maintain.sweep.lines import Stop, newest_by, release_days


def lock_for(stop: Stop, torches: Sequence[Version], database: Database, folder: Path) -> Lock:
    """Return a lock that has the release, and as many of the other swept packages as can go with it.

    No rule about that package alone stands in the way. `torches` are the releases of torch to choose among; with
    none, any will do. Nothing is written to `folder`. Raises NoSolutionError if no stack has the release.
    """
    allowed = [rule.id for rule in database.rules if rule.when.packages.keys() == {stop.package}]
    refusals = []
    for companions in _fewer_and_fewer(stop, database):
        for torch in _torch_choices(stop.day, torches, database):
            request = LockRequest(
                specs=[stop.pin, *companions, torch],
                flags=TargetFlags(gpu="cpu"),
                folder=folder,
                latest=True,
                allow=allowed,
            )
            try:
                return Locker(request, database, Reporter(), advise=False).propose().lock
            except NoSolutionError as refusal:
                refusals.append(refusal)
    raise refusals[-1]


def lock_again(stack: SweptStack, database: Database, folder: Path) -> None:
    """Write a lock of the stack's pins and of all that they need, whatever is known against them."""
    request = LockRequest(
        specs=stack.pins.split(),
        flags=TargetFlags(gpu="cpu"),
        folder=folder,
        latest=True,
        allow=sorted(overridable(database)),
    )
    locker = Locker(request, database, Reporter(), advise=False)
    locker.write(locker.propose())


def _fewer_and_fewer(stop: Stop, database: Database) -> Iterator[list[str]]:
    """Yield requirements on the other swept packages: on all, and then on one fewer that can be spared."""
    needed = []
    optional = []
    for name, first in database.packages.swept.items():
        newest = _newest(name, stop.day, database)
        if name == stop.package or newest is None:
            continue
        if name in IN_EVERY_SCENARIO:
            needed.append(f"{name}<={newest}")
        elif newest >= first:
            optional.append(f"{name}>={first},<={newest}")
    for count in range(len(optional), -1, -1):
        yield [*needed, *optional[:count]]


def _torch_choices(day: datetime.date, torches: Sequence[Version], database: Database) -> list[str]:
    """Return requirements on torch, the best first: what was out by that day, and then what came later."""
    newest = _newest("torch", day, database)
    if newest is None:
        return ["torch"]
    if not torches:
        return [f"torch=={newest}", f"torch<={newest}", "torch"]
    earlier = sorted((torch for torch in torches if torch <= newest), reverse=True)
    later = sorted(torch for torch in torches if torch > newest)
    return [f"torch=={torch}" for torch in (*earlier, *later)]


def _newest(package: str, day: datetime.date, database: Database) -> Version | None:
    listing = database.declared(package)
    return newest_by(day, release_days(listing)) if listing else None
