"""The hypotheses that each line of reasoning puts forward, and the causes that are reported."""

from dataclasses import dataclass, fields
from enum import IntEnum

from ftenv.core.finding import Category, Finding, derived
from ftenv.database.symptoms import Confidence
from ftenv.readers.logs.lines import Line

FROM_TRACEBACK = derived("the exception, and the frame that raised it")


@dataclass(frozen=True)
class Cause(Finding):
    """A finding about a failed run."""

    confidence: Confidence | None = None
    """How sure it is that this is why the run failed. It is None for something else that was noticed."""

    @classmethod
    def of(cls, finding: Finding, confidence: Confidence | None) -> "Cause":
        values = {field.name: getattr(finding, field.name) for field in fields(Finding)}
        return cls(**values, confidence=confidence)


class Basis(IntEnum):
    """What a hypothesis rests on. Where two fit, the one that knows more of this very failure comes first."""

    RULE = 0
    COMPUTED = 1
    CONDITIONAL_RULE = 2
    """A rule of whose packages the log gives no version, and does not implicate them all."""
    SYMPTOM = 3
    GENERAL = 4
    SIGNAL = 5


@dataclass(frozen=True)
class Hypothesis:
    """A possible cause, with what is needed to rank it among the others."""

    finding: Finding
    confidence: Confidence | None
    """It is None for a lead that is too weak to be given as the cause."""
    basis: Basis
    line: Line | None = None
    """The line that it rests on, if that is not part of the root failure."""
    is_tied: bool = False
    """Whether it is known to account for the root failure, though its line is elsewhere."""
    is_secondary: bool = False
    """Whether it is often only the echo of another failure."""
    is_conditional: bool = False
    """Whether it holds only if the user has a package of which the log shows nothing. It is then a possibility."""
    support: tuple[int, ...] = (0,)
    """This settles a tie: the greater wins."""


def from_traceback(
    *,
    finding_id: str,
    title: str,
    cause: str,
    fix: str,
    packages: tuple[str, ...] = (),
    category: Category = "version",
    confidence: Confidence = "likely",
) -> Hypothesis:
    """Return a hypothesis that rests on nothing but the traceback."""
    finding = Finding(
        id=finding_id,
        severity="error",
        category=category,
        title=title,
        cause=cause,
        fix=fix,
        packages=packages,
        evidence=(FROM_TRACEBACK,),
    )
    return Hypothesis(finding, confidence, Basis.GENERAL)
