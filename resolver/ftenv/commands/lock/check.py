"""Checking an existing lock."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ftenv.commands.lock.faults import faults
from ftenv.commands.lock.pylock import PYLOCK_NAME, is_stale_pylock
from ftenv.commands.lock.reading import Intent, gather, own_intent
from ftenv.commands.lock.request import LockRequest, LockResult
from ftenv.commands.lock.stored import meaning, secrets_in
from ftenv.commands.lock.target import target_from
from ftenv.core.errors import FtenvError
from ftenv.core.files import read_text
from ftenv.core.finding import NotChecked
from ftenv.core.lock import LOCK_NAME, REQUIREMENTS_NAME, Lock
from ftenv.core.urls import location
from ftenv.database.database import Database
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.planner.goal import Goal
from ftenv.readers.lockfile import read_lock, requirements_text


@dataclass(frozen=True)
class Staleness:
    """Why a lock that is about to be installed may not be the one that is wanted."""

    certain: tuple[str, ...] = ()
    """It does not meet its own request, as the files that it names now stand."""
    possible: tuple[str, ...] = ()
    """ftenv.toml or the project asks for something else, which a flag may have overridden on purpose."""
    not_checked: tuple[NotChecked, ...] = ()


def check_lock(options: LockRequest, database: Database) -> LockResult:
    """Judges the lock against today's inputs and database. Uses neither an index nor this machine's GPU."""
    folder = options.folder
    lock = read_lock(folder / LOCK_NAME)
    intent = gather(options, lock.request)
    goal = _goal(lock, intent, database)
    report = evaluate(goal.environment(lock.everything), goal.target, database)
    stale = [*_changes(lock, intent, goal, folder), *_derived(lock, folder)]
    stale += [f"it holds a secret, which belongs in a ${{VARIABLE}}: {each}" for each in secrets_in(lock)]
    return LockResult(lock, report, database, intent.origin, stale=tuple(stale))


def staleness(lock: Lock, path: Path, database: Database) -> Staleness:
    """The lock may have been copied here without the files that it was made from."""
    folder = path.parent
    try:
        own = own_intent(lock.request, path)
        certain = tuple(_changes(lock, own, _goal(lock, own, database), folder))
        if certain or path.name != LOCK_NAME:
            return Staleness(certain)
        intent = gather(LockRequest(folder=folder, offline=True), lock.request)
        return Staleness(possible=tuple(_changes(lock, intent, _goal(lock, intent, database), folder)))
    except FtenvError as error:
        return Staleness(not_checked=(NotChecked("whether the lock is stale", str(error)),))


def _goal(lock: Lock, intent: Intent, database: Database) -> Goal:
    target = target_from(intent.request.flags, lock.target, database.hardware)
    features = database.features.expand(intent.request.features)
    return Goal(intent.wanted, features, target, database, allowed=frozenset(intent.request.allow))


def _changes(lock: Lock, intent: Intent, goal: Goal, folder: Path) -> list[str]:
    """How the request has changed; or, where it has not, how the pins fail it."""
    changes = list(_changed_request(lock, intent, goal, folder))
    relaxed = lock.relaxed if intent.request.relax else ()
    versions = {pin.name: pin.version for pin in lock.packages if pin.name not in relaxed}
    outside = [
        f"{name} is locked at {version}, outside {limit}"
        for name, limit in goal.specifiers.items()
        if (version := versions.get(name)) and not limit.contains(version, prereleases=True)
    ]
    return [*(changes or faults(lock, goal, folder)), *outside]


def _changed_request(lock: Lock, intent: Intent, goal: Goal, folder: Path) -> Iterator[str]:
    before, request = lock.request, intent.request
    for part in ("requirements", "constraints", "features", "allow"):
        was = {meaning(item, folder): item for item in getattr(before, part)}
        now = {meaning(item, folder): item for item in getattr(request, part)}
        yield from (f"{part}: {item} is new" for key, item in now.items() if key not in was)
        yield from (f"{part}: {item} is gone" for key, item in was.items() if key not in now)

    def located(url: str) -> str:
        return location(url, folder)

    if request.indexes.mapped(located) != before.indexes.mapped(located):
        yield "the index options have changed"
    if request.keep != before.keep:
        yield f"it keeps {before.keep or 'nothing'}, and the request keeps {request.keep or 'nothing'}"
    if goal.target != lock.target:
        yield f"the target was {lock.target.describe()}, and is now {goal.target.describe()}"
    elif not request.flags.python_version:
        python = str(lock.target.python)
        yield from (
            f"it is for Python {python}, and {each.text}" for each in goal.wanted.python if not each.allows(python)
        )


def _derived(lock: Lock, folder: Path) -> Iterator[str]:
    path = folder / REQUIREMENTS_NAME
    if not path.exists() or _without_comments(read_text(path)) != _without_comments(requirements_text(lock)):
        yield f"{path} is missing, or does not match {LOCK_NAME}"
    if is_stale_pylock(lock, folder):
        yield f"{folder / PYLOCK_NAME} does not match {LOCK_NAME}"


def _without_comments(text: str) -> list[str]:
    return [line for line in text.splitlines() if not line.lstrip().startswith("#")]
