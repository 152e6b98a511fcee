"""What the index says of each release in a known-good stack: enough to lock it without the index."""

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.record import Record


class ShippedRelease(Record, frozen=True):
    hashes: str
    """The SHA-256 of each of its files, a line each."""
    requires: tuple[str, ...] = ()
    """Its Requires-Dist lines, but for those of the extras that no stack uses."""
    extras: tuple[str, ...] = ()
    """The extras that are used."""
    python: SpecifierSet | None = None
    tags: str | None = None
    """The tags of its wheels that Linux can use. None if it has no wheel at all."""


class ShippedReleases(Record, frozen=True):
    """One package's file in `releases/`."""

    releases: dict[Version, ShippedRelease]
