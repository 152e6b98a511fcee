"""What a scenario has to say, and the ways in which it can stop."""

from __future__ import annotations

from dataclasses import dataclass, field


class CannotRunError(Exception):
    """A precondition is not met, so the scenario is skipped."""


class ProofError(Exception):
    """It ran, and the result is wrong."""


class FlawError(ProofError):
    """A wrong result that only some training meets. Every rank raises it together, so the launch can go on."""


class ChildError(Exception):
    """A process that the rank started has failed. Its output tells why, and the rank's own traceback does not."""

    def __init__(self, ending: str, error: str, output: str) -> None:
        super().__init__(f"{ending}: {error}" if error else ending)
        self.error = error
        self.output = output


@dataclass
class Report:
    proofs: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)

    def prove(self, holds: bool, proof: str, otherwise: str) -> None:
        if not holds:
            raise ProofError(otherwise)
        self.proofs.append(proof)


def require(condition: bool, reason: str) -> None:
    if not condition:
        raise CannotRunError(reason)


def describe(error: BaseException) -> str:
    """With its first cause, which a lazy import hides behind a message of its own."""
    root = error
    while root.__cause__:
        root = root.__cause__
    shown = [f"{type(each).__name__}: {each}" for each in dict.fromkeys([root, error])]
    return ", which led to ".join(shown)
