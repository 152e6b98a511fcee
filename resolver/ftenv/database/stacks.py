"""Known-good stacks: exact versions that passed the smoke train."""

import datetime
from typing import Annotated

from msgspec import Meta
from packaging.version import Version

from ftenv.core.record import Record


class SmokeRun(Record, frozen=True):
    date: datetime.date
    where: Annotated[str, Meta(pattern=r"\A(cpu-gloo|cuda|nccl) x[0-9]+\Z")]
    python: str
    arch: str
    passed: Annotated[tuple[str, ...], Meta(min_length=1)]
    skipped: tuple[str, ...] = ()
    gpu: str | None = None
    failed: tuple[str, ...] = ()

    def __str__(self) -> str:
        text = f"{self.where}, {self.arch}, Python {self.python}, {self.date}"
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
