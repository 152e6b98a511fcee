"""What the sweep trained, and where it found a scenario's outcome to change."""

import datetime
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from packaging.version import Version

from ftenv.core.record import Record
from ftenv.database.parsed import read_each
from ftenv.database.stacks import SmokeRun, Stack

SWEEPS_FOLDER = "sweeps"
SWEPT_PREFIX = "sweep-"
"""The start of a swept stack's id."""

_PIN = r"[a-z0-9-]+==[0-9]+(\.[0-9]+)*(\.post[0-9]+)?(\+[a-z0-9]+)?"
Pins = Annotated[str, Meta(pattern=rf"\A({_PIN}( {_PIN})*)?\Z")]
"""Releases as `name==version`, with spaces between them."""


def parse_pins(text: str) -> dict[str, Version]:
    pairs = [word.split("==") for word in text.split()]
    return {name: Version(version) for name, version in pairs}


def format_pins(versions: Mapping[str, Version]) -> str:
    return " ".join(f"{name}=={version}" for name, version in versions.items())


class SweptStack(Record, frozen=True):
    """One smoke train. A scenario that is neither passed nor failed was skipped."""

    release: Pins
    """The release that the stack was made for."""
    day: datetime.date
    """The other swept packages are no newer than this."""
    pins: Pins
    """The covered packages that were installed."""
    passed: str = ""
    """The scenarios, with spaces between them."""
    failed: dict[str, str] = {}  # noqa: RUF012
    """The start of each failed scenario's message."""

    @property
    def packages(self) -> dict[str, Version]:
        return parse_pins(self.pins)

    def outcome(self, scenario: str) -> bool | None:
        """Return whether the scenario passed, or None if it did not run."""
        if scenario in self.failed:
            return False
        if scenario in self.passed.split():
            return True
        return None


class Boundary(Record, frozen=True):
    """Where a scenario's outcome changes between two swept stacks, as a bisection found."""

    scenario: str
    passing: Pins
    """The `release` of the stack that passed it."""
    failing: Pins
    good: Pins
    """The releases that make the difference, on the side that passes. A package that is absent there is left out."""
    bad: Pins
    exact: bool = True
    """Whether each release between the two sides could be tried."""

    def sides(self, failing: SweptStack) -> tuple[dict[str, Version], dict[str, Version]]:
        """Return the failing stack as on the good side of the boundary, and as on the bad side."""
        good = parse_pins(self.good)
        bad = parse_pins(self.bad)
        shared = {name: version for name, version in failing.packages.items() if name not in good | bad}
        return shared | good, shared | bad


class SweepFile(Record, frozen=True):
    """What was swept on one day, on one kind of machine."""

    date: datetime.date
    where: Annotated[str, Meta(pattern=r"\Acpu-gloo x[0-9]+\Z")]
    python: str
    arch: str
    stacks: tuple[SweptStack, ...] = ()
    boundaries: tuple[Boundary, ...] = ()

    def trained(self) -> Iterator[Stack]:
        """Yield those of its stacks that passed some scenario, in the form of recorded ones."""
        for stack in self.stacks:
            passed = tuple(stack.passed.split())
            if passed:
                run = SmokeRun(self.date, self.where, self.python, self.arch, passed, failed=tuple(stack.failed))
                name = stack.release.replace("==", "-")
                yield Stack(f"{SWEPT_PREFIX}{name}", (run,), stack.packages)


def read_sweeps(layers: Iterable[Path]) -> tuple[SweepFile, ...]:
    """Return the files of every layer. A user's add to the bundled ones, even those of the same day and name."""
    files: list[SweepFile] = []
    for layer in layers:
        found = read_each(sorted((layer / SWEEPS_FOLDER).glob("*.toml")), SweepFile)
        files += [file for file in found if file not in files]
    return tuple(files)
