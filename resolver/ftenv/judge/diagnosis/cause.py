"""What each line of reasoning puts forward."""

from dataclasses import dataclass, fields
from enum import IntEnum

from ftenv.core.finding import Category, Finding, derived
from ftenv.database.symptoms import Confidence
from ftenv.readers.logs.lines import Line


@dataclass(frozen=True)
class Cause(Finding):
    confidence: Confidence | None = None
    """That this is why the run failed. None for something else that was noticed."""

    @classmethod
    def of(cls, finding: Finding, confidence: Confidence | None) -> "Cause":
        return cls(**{each.name: getattr(finding, each.name) for each in fields(Finding)}, confidence=confidence)


class Basis(IntEnum):
    """Where two answers fit, the one that knows more of this very failure comes first."""

    RULE = 0
    COMPUTED = 1
    SYMPTOM = 2
    GENERAL = 3
    SIGNAL = 4


@dataclass(frozen=True)
class Hypothesis:
    finding: Finding
    confidence: Confidence | None
    """None for a lead that is too weak to be given as the cause."""
    basis: Basis
    line: Line | None = None
    """The line that it rests on, if that is not part of the root failure."""
    is_tied: bool = False
    """Whether it is known to account for the root failure, though its line is elsewhere."""
    is_secondary: bool = False
    support: tuple[int, ...] = (0,)
    """Settles a tie: the greater wins."""


def general(
    name: str,
    title: str,
    cause: str,
    fix: str,
    *packages: str,
    category: Category = "version",
    confidence: Confidence = "likely",
) -> Hypothesis:
    """An answer that rests on nothing but the traceback."""
    evidence = (derived("the exception, and the frame that raised it"),)
    finding = Finding(name, "error", category, title, cause, fix, packages, evidence)
    return Hypothesis(finding, confidence, Basis.GENERAL)
