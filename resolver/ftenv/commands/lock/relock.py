"""What a new lock takes over from the existing one."""

from collections.abc import Collection

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet

from ftenv.commands.lock.request import LockRequest
from ftenv.core.finding import Remedy
from ftenv.core.lock import Lock
from ftenv.core.pin import Pin
from ftenv.database.database import Database
from ftenv.database.scenarios import is_model_scenario, model_scenario
from ftenv.database.stamp import stamp_of
from ftenv.judge.planner.goal import Exclusion

MISSING_IN_RUN = "missing-in-run"


def kept_pins(previous: Lock | None, request: LockRequest, upgrading: Collection[str]) -> tuple[Pin, ...]:
    """Return the existing pins that should stay. A new --latest or --as-of lets them all go, as --upgrade does."""
    if previous is None or request.upgrade_all:
        return ()
    if request.latest and not previous.request.latest:
        return ()
    if request.as_of and request.as_of != previous.request.as_of:
        return ()
    return tuple(pin for pin in previous.packages if pin.name not in upgrading)


def with_earlier_training(lock: Lock, previous: Lock) -> Lock:
    """Return `lock`, with what the existing lock was seen to train or run if no pin has changed."""
    if previous.everything != lock.everything:
        return lock
    verification = replace(lock.verification, passed=previous.verification.passed)
    if previous.verification.level in ("trained", "partly-trained"):
        verification = verification.trained(previous.verification.trained_on, _still_untrained(lock, previous))
    return replace(lock, verification=verification)


def _still_untrained(lock: Lock, previous: Lock) -> dict[str, str]:
    """Return what the earlier run skipped and `lock` still has, and the architectures that are new since."""
    skipped = previous.verification.untrained
    untrained = {name: reason for name, reason in skipped.items() if not is_model_scenario(name)}
    tried = {model_scenario(model) for model in previous.models}
    for name in filter(None, map(model_scenario, lock.models)):
        if name in skipped:
            untrained[name] = skipped[name]
        elif name not in tried:
            untrained[name] = "it was added after the lock was verified"
    return untrained


def earlier_additions(previous: Lock) -> list[Exclusion]:
    """Return the packages that the existing lock has only because the user's command missed them."""
    additions = []
    for decision in previous.decisions:
        if decision.rule == MISSING_IN_RUN:
            remedy = Remedy(decision.package, SpecifierSet(), install=True)
            additions.append(Exclusion(remedy, was=None, rule=MISSING_IN_RUN, reason=decision.reason))
    return additions


def with_data(lock: Lock, previous: Lock | None, database: Database) -> Lock:
    """Return `lock` with a record of the database. If nothing else has changed, the existing lock stays as it is."""
    if previous and replace(lock, format=previous.format, data=previous.data) == previous:
        return previous
    return replace(lock, data=stamp_of(database))


def with_earlier_reasons(lock: Lock, previous: Lock) -> Lock:
    """Return `lock` with the existing reasons if nothing has changed. Its own would only say that the pins are kept.

    Once any pin moves, a reason for another may no longer be true.
    """
    if (previous.request, previous.target, previous.everything) != (lock.request, lock.target, lock.everything):
        return lock
    return replace(lock, decisions=previous.decisions)
