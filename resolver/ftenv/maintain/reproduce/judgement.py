"""What running both sides of a boundary showed."""

from typing import Literal, NamedTuple


class Judgement(NamedTuple):
    """The two fields of a `Reproduction` that the runs decide."""

    outcome: Literal["held", "refuted", "untested"]
    seen: str
    """The bad side's error if the boundary held, and otherwise the reason why not."""
