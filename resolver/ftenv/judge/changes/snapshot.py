"""One environment to compare with another, whatever it was read from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from packaging.markers import Marker
from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.lock import Lock
from ftenv.core.pin import Pin
from ftenv.core.target import Target
from ftenv.core.versions import public
from ftenv.database.database import Database

SnapshotKind = Literal["lock", "environment", "report", "image"]

TOOLS = frozenset({"pip", "setuptools", "wheel", "distribute"})
"""`pip freeze` may leave these out."""


@dataclass(frozen=True)
class Snapshot:
    name: str
    """As the user gave it."""
    kind: SnapshotKind
    environment: Environment
    target: Target
    pins: Mapping[str, Pin] = field(default_factory=dict)
    """Each package, with its URL where that is known."""
    is_whole: bool = True
    """False for a report that lists only some of the packages."""
    counts_gpus: bool = True
    lock: Lock | None = None
    folder: Path = Path()
    """Where the lock's relative paths start."""

    def lacks(self, package: str) -> bool:
        """Return whether the package is known to be absent."""
        if package in self.pins or not self.is_whole:
            return False
        return self.kind != "report" or package not in TOOLS


def is_whole_list(packages: Mapping[str, Version | None], target: Target, database: Database) -> bool:
    """Return whether a list has all that its packages are known to require, and some of them require something.

    That tells `pip freeze` from a few of its lines.
    """
    required = set()
    for name, version in packages.items():
        listing = database.declared(name)
        if listing is None or version is None:
            continue
        # A build with a tag, such as torch's +cpu, requires other packages than the default wheel.
        for need in listing.requires if not version.local else ():
            if not need.under and _holds(need.marker, target) and listing.includes(need.releases, public(version)):
                required.add(need.name)
    required -= TOOLS
    return bool(required) and required <= packages.keys()


def _holds(marker: str, target: Target) -> bool:
    """A marker that cannot be judged does not hold."""
    if not marker:
        return True
    return bool(target.python and target.arch) and Marker(marker).evaluate(target.markers)
