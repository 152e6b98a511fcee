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
    is_before_gap: bool = False
    """Whether frames are left out right after it, so that what it called is not known."""
