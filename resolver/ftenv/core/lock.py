"""A lock: the request, the pins, the reasons, and how far the result is verified."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec.structs import replace
from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.indexes import Indexes
from ftenv.core.pin import Pin
from ftenv.core.record import Record
from ftenv.core.solving import Resolver
from ftenv.core.target import Target
from ftenv.core.target_flags import TargetFlags
from ftenv.core.urls import location

LOCK_NAME = "ftenv.lock"


REQUIREMENTS_NAME = "requirements.lock.txt"


class StoredRequest(Record, frozen=True):
    """What was asked for. Paths are relative to the lock, and URLs hold no credentials."""

    specs: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    resolver: Resolver = "uv"
    torch_index: str | None = None
    requirements: tuple[str, ...] = ()
    """What `specs` and `files` came to, by which a change to the files is noticed."""
    constraints: tuple[str, ...] = ()
    flags: TargetFlags = TargetFlags()
    indexes: Indexes = Indexes()
    latest: bool = False
    relax: bool = False
    allow: tuple[str, ...] = ()
    keep: str | None = None
    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()


class Decision(Record, frozen=True):
    package: str
    version: Version | None
    reason: str
    instead_of: str | None = None
    rule: str | None = None

    def __str__(self) -> str:
        chosen = f"{self.package} {self.version}" if self.version else self.package
        return f"{chosen}, not {self.instead_of}: {self.reason}" if self.instead_of else f"{chosen}: {self.reason}"


class Verification(Record, frozen=True):
    level: Literal["trained", "known-good", "checked", "unknown"]
    """From the best: this very lock trained; its covered packages are those of a stack that did; nothing known
    forbids it; it has releases that the database does not know."""
    stack: str | None = None
    trained_on: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()

    def trained(self, runs: Iterable[str]) -> "Verification":
        return replace(self, level="trained", trained_on=tuple(runs))


class Lock(Record, frozen=True):
    format: Literal[1]
    request: StoredRequest
    target: Target
    verification: Verification
    decisions: tuple[Decision, ...]
    packages: tuple[Pin, ...]
    torch_links: tuple[str, ...] = ()
    """Pages of PyTorch's index that hold pinned builds."""
    provided: tuple[Pin, ...] = ()
    """What --keep leaves to the environment."""
    relaxed: tuple[str, ...] = ()
    """The packages whose limits --relax changed."""
    source_builds: tuple[str, ...] = ()
    """The packages that have no wheel for the target."""

    @property
    def everything(self) -> tuple[Pin, ...]:
        return self.provided + self.packages

    @property
    def indexes(self) -> Indexes:
        return self.request.indexes | Indexes(find_links=self.torch_links)

    def located(self, folder: Path) -> tuple[Indexes, tuple[Pin, ...]]:
        """The indexes and pins with local paths made absolute, for use from any folder."""
        pins = (replace(pin, url=location(pin.url, folder)) if pin.url else pin for pin in self.packages)
        return self.indexes.mapped(lambda url: location(url, folder)), tuple(pins)


def environment_of(pins: tuple[Pin, ...], features: frozenset[str], allowed: Iterable[str] = ()) -> Environment:
    packages = {pin.name: pin.version for pin in pins}
    return Environment(packages, complete=True, features=features, allowed=frozenset(allowed))
