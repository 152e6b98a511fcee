"""A number that a command prints, such as a loss, and whether it is still what it was."""

import math
import re
from dataclasses import dataclass

from ftenv.core.errors import InputError

_COLOUR = r"\x1b\[[0-9;]*m"
_BETWEEN = rf"(?:[ \t:='\"(|]|{_COLOUR}|tensor)*"
_NUMBER = r"([-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?|\.\d+|nan|inf))(?!\w)"


@dataclass(frozen=True)
class WatchedNumber:
    label: str
    """The text before the number, such as train_loss."""
    tolerance: float
    is_relative: bool

    @classmethod
    def parse(cls, label: str, tolerance: str) -> "WatchedNumber":
        """`tolerance` is a distance such as 0.05, or a share of the good end's number such as 2%."""
        if not label.strip():
            raise InputError("--number takes the text before the number, such as train_loss")
        is_relative = tolerance.endswith("%")
        try:
            amount = float(tolerance.removesuffix("%"))
        except ValueError:
            amount = math.nan
        if not 0 <= amount < math.inf:
            raise InputError(f"--tolerance takes a distance such as 0.05 or a share such as 2%, not {tolerance!r}")
        return cls(label.strip(), amount / 100 if is_relative else amount, is_relative)

    @property
    def pattern(self) -> str:
        """Its one group is the number."""
        return rf"(?:(?<!\w)|{_COLOUR}){re.escape(self.label)}(?!\w){_BETWEEN}(?i:{_NUMBER})"

    def last_in(self, output: str) -> float | None:
        numbers = re.findall(self.pattern, output)
        return float(numbers[-1]) if numbers else None

    def allowed_distance(self, expected: float) -> float:
        return self.tolerance * abs(expected) if self.is_relative else self.tolerance

    def agrees(self, number: float, expected: float) -> bool:
        """NaN agrees with nothing."""
        return abs(number - expected) <= self.allowed_distance(expected)
