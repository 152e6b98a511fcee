"""The standard streams, which in a job may be closed, or a pipe whose reader has left."""

import os
import sys
from typing import TextIO


def open_missing() -> None:
    """Python sets a closed stream to None. Taken in order, each gets its own descriptor back."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8", errors="replace"))  # noqa: PTH123, SIM115


def emit(text: str, stream: TextIO) -> None:
    """When the reader has left, as `head` does, the work goes on and its exit status stays the verdict."""
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        # What is left in the buffer would fail again as Python ends.
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise
