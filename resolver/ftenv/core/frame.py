"""One frame of a traceback."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Frame:
    path: str
    line: int
    function: str
    """Bare or qualified, with or without its arguments. Empty if the traceback gives none."""
    code: str = ""
    """The source line at `line`, if the traceback shows it."""
