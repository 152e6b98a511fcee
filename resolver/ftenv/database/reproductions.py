"""What `ftenv matrix verify` saw when it ran both sides of a boundary."""

import datetime
from typing import Literal

from ftenv.core.finding import Evidence
from ftenv.core.record import Record

REPRODUCTIONS_NAME = "reproductions.toml"


class Reproduction(Record, frozen=True):
    id: str
    """The id of a rule or a contract."""
    date: datetime.date
    outcome: Literal["held", "refuted", "untested"]
    """untested: a side could not be installed, or failed for another reason."""
    bad: tuple[str, ...] = ()
    good: tuple[str, ...] = ()
    where: str = ""
    seen: str = ""
    name: str | None = None
    """The name that tells apart the contracts with this id."""

    @property
    def evidence(self) -> Evidence:
        sides = f"fails with {', '.join(self.bad)}; passes with {', '.join(self.good)}"
        return Evidence("reproduced", f"ftenv matrix verify on {self.where}, {self.date}: {sides}")


class Reproductions(Record, frozen=True):
    runs: tuple[Reproduction, ...] = ()
