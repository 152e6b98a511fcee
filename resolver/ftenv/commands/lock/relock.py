"""What a new lock takes over from the existing one."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from ftenv.commands.lock.request import LockRequest
from ftenv.core.lock import Lock
from ftenv.core.pin import Pin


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
    """Return `lock`, still marked as trained if the existing lock was and no pin has changed."""
    if previous.verification.level != "trained" or previous.everything != lock.everything:
        return lock
    return replace(lock, verification=lock.verification.trained(previous.verification.trained_on))


def with_earlier_reasons(lock: Lock, previous: Lock, pins: Sequence[Pin]) -> Lock:
    """Return `lock` with the reasons for the pins that were kept, which the search had no cause to find again."""
    if previous.request != lock.request or previous.target != lock.target:
        return lock
    versions = {pin.name: pin.version for pin in pins}
    still_true = [decision for decision in previous.decisions if decision.version == versions.get(decision.package)]
    explained = {decision.package for decision in still_true}
    new = [decision for decision in lock.decisions if decision.package not in explained]
    return replace(lock, decisions=(*still_true, *new))
