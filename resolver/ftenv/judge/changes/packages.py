"""The packages that differ between two environments."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from ftenv.core.pin import Pin
from ftenv.core.urls import comparable
from ftenv.core.versions import public
from ftenv.judge.changes.snapshot import Snapshot
from ftenv.judge.planner.goal import BUILT_PER_VARIANT

MoveKind = Literal["upgraded", "downgraded", "replaced", "added", "removed"]


@dataclass(frozen=True)
class PackageMove:
    name: str
    before: Pin | None
    """None where it is absent."""
    after: Pin | None

    @property
    def kind(self) -> MoveKind:
        """It is replaced where the release is the same or unknown, and the build or the source is another."""
        if self.before is None:
            return "added"
        if self.after is None:
            return "removed"
        if not self.before.version or not self.after.version:
            return "replaced"
        before = public(self.before.version)
        after = public(self.after.version)
        if before == after:
            return "replaced"
        return "upgraded" if after > before else "downgraded"

    @property
    def sides(self) -> tuple[str | None, str | None]:
        """Before and after, as text. None is absence."""
        before = describe_pin(self.before) if self.before else None
        after = describe_pin(self.after) if self.after else None
        return before, after

    def __str__(self) -> str:
        return f"{self.name} {describe_pin(self.before)} -> {describe_pin(self.after)}"


def describe_pin(pin: Pin | None) -> str:
    if pin is None:
        return "absent"
    if pin.url:
        return f"{pin.version} from {pin.url}" if pin.version else pin.url
    return str(pin.version or "present")


def package_moves(before: Snapshot, after: Snapshot) -> tuple[list[PackageMove], list[str]]:
    """Return the moves by name, and the packages of which one side says too little to tell."""
    moves = []
    unknown = []
    for name in sorted(before.pins.keys() | after.pins.keys()):
        old = before.pins.get(name)
        new = after.pins.get(name)
        differs = _differ(old, new) if old and new else before.lacks(name) or after.lacks(name) or None
        if differs is None:
            unknown.append(name)
        elif differs:
            moves.append(PackageMove(name, old, new))
    return moves, unknown


def moves_between(before: Mapping[str, Pin | None], after: Mapping[str, Pin | None]) -> list[PackageMove]:
    """Return the moves between two exact sets of pins, by name."""
    moves = []
    for name in sorted(before.keys() | after.keys()):
        old = before.get(name)
        new = after.get(name)
        if (old and old.requirement) != (new and new.requirement):
            moves.append(PackageMove(name, old, new))
    return moves


def _differ(old: Pin, new: Pin) -> bool | None:
    """None means that it cannot be told."""
    if old.url and new.url and comparable(old.url) != comparable(new.url):
        return True
    if old.version is None or new.version is None:
        if old.url and new.url:
            return False
        is_source_and_release = (old.url or new.url) and (old.version or new.version)
        return True if is_source_and_release else None
    if old.name in BUILT_PER_VARIANT and not (old.version.local and new.version.local):
        # The default wheel has a tag when it is installed, and none in a list. torch's build is compared by itself.
        return public(old.version) != public(new.version)
    return old.version != new.version
