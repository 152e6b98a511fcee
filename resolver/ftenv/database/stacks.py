"""Known-good stacks: exact versions that passed the smoke train."""

import datetime
from collections.abc import Collection
from typing import Annotated

from msgspec import Meta
from packaging.version import Version

from ftenv.core.record import Record
from ftenv.database.rules import Features
from ftenv.database.scenarios import is_particular, scenario_packages


class SmokeRun(Record, frozen=True):
    date: datetime.date
    where: Annotated[str, Meta(pattern=r"\A(cpu-gloo|cuda|nccl) x[0-9]+\Z")]
    python: str
    arch: str
    passed: Annotated[tuple[str, ...], Meta(min_length=1)]
    skipped: tuple[str, ...] = ()
    gpu: str | None = None
    failed: tuple[str, ...] = ()

    @property
    def untrained(self) -> dict[str, str]:
        """Why each model's or framework's scenario that was skipped was."""
        lines = (line.partition(": ") for line in self.skipped)
        return {name: reason for name, _, reason in lines if is_particular(name)}

    def __str__(self) -> str:
        text = f"{self.where}, {self.arch}, Python {self.python}, {self.date}"
        if self.untrained:
            text += f", without training {' or '.join(self.untrained)}"
        if self.failed:
            text += f", but failed {' and '.join(self.failed)}"
        return text


class Stack(Record, frozen=True):
    id: str
    runs: Annotated[tuple[SmokeRun, ...], Meta(min_length=1)]
    packages: dict[str, Version]

    @property
    def is_flawed(self) -> bool:
        """Whether some scenario failed, though it trains."""
        return any(run.failed for run in self.runs)


def failed_and_needed(stack: Stack, features: Features, packages: Collection[str]) -> tuple[str, ...]:
    """Return the scenarios that the stack failed in any run, less those for which a lock lacks a package.

    `packages` are the names in the lock. A feature that was not named may still be used, so it rules nothing out.
    """
    needed = []
    for run in stack.runs:
        for scenario in run.failed:
            if all(package in packages for package in scenario_packages(scenario, features)):
                needed.append(scenario)
    return tuple(dict.fromkeys(needed))
