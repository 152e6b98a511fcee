"""What tells a good stack from a bad one."""

from collections.abc import Callable
from typing import Literal, Protocol

from ftenv.commands.bisect.journal import Observation
from ftenv.commands.trial import Trial
from ftenv.core.errors import FtenvError
from ftenv.judge.drafts.draft import Fault

End = Literal["good", "bad"]

TIMED_OUT = "no result within"
"""How the detail of a run that ran out of time starts."""


class WrongEndError(FtenvError):
    """An end is not what the user said, so no trial so far is of use."""

    def __init__(self, end: End, observation: Observation) -> None:
        outcomes = {"good": "passes", "bad": "fails"}
        message = f"the {end} end {outcomes.get(observation.verdict, 'cannot be tried')} here, so nothing was bisected"
        if observation.detail:
            message += f": {observation.detail}"
        super().__init__(f"{message}\n{observation.output}".rstrip())


class StackCheck(Protocol):
    @property
    def inputs(self) -> object:
        """All that its verdicts depend on, other than the stack."""

    @property
    def where(self) -> str:
        """Where it runs, in a few words."""

    def check_ends(self, observe: Callable[[End], Observation]) -> list[str]:
        """Have both ends run, and learn from them what to look for. Return notes for the user.

        Raises WrongEndError.
        """

    def run(self, trial: Trial) -> Observation:
        """Judge the stack that is installed."""

    def fault(self, failure: Observation) -> Fault:
        """Return the fault for a draft rule."""
