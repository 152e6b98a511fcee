"""Exceptions, their frames, and the chains that they form."""

import re
from dataclasses import dataclass
from functools import cached_property

from ftenv.core.frame import Frame

_WRAP = re.compile(r"(?<=,)\n|(?<![.:!?])\n(?=[a-z'\"(])")


@dataclass(frozen=True)
class Raised:
    """One exception, or one line that reports an error."""

    kind: str
    """The exception's type. Empty for a traceback that is cut short, and for an error that is not Python's."""
    message: str
    frames: tuple[Frame, ...] = ()
    """Outermost first."""

    @property
    def summary(self) -> str:
        if self.kind and self.message:
            return f"{self.kind}: {self.message}"
        return self.kind or self.message

    @property
    def is_wrapper(self) -> bool:
        """Whether it announces the traceback of an exception from another process or task."""
        holds_others = "RayTaskError" in self.kind or self.kind.endswith("ExceptionGroup")
        return holds_others or self.message.endswith(("Original", "following error:"))

    @cached_property
    def text(self) -> str:
        """The traceback as Python prints it, without its heading and indentation."""
        lines = []
        for frame in self.frames:
            lines.append(f'File "{frame.path}", line {frame.line}, in {frame.function}')
            lines.append(frame.code)
        lines.append(self.summary)
        return "\n".join(lines)


@dataclass(frozen=True)
class Failure:
    """A chain of exceptions, with its place in the log and what became of the run."""

    chain: tuple[Raised, ...]
    """The first exception, then each that was raised because of it or while handling it."""
    start: int
    end: int
    """Where it is among the log's lines."""
    was_survived: bool = False
    """Python said that it went on regardless, or training did."""
    was_handled: bool = False
    """The program said that it would do without, and did."""
    may_be_survived: bool = False
    """The log goes on to the end of training, which may be buffered output from before it."""
    is_abort: bool = False
    """Compiled code ended the process."""
    passage: str = ""
    """Its last lines as the log has them, which keep what an odd layout hides from the chain."""

    @cached_property
    def text(self) -> str:
        return "\n".join(raised.text for raised in self.chain)

    @cached_property
    def summary(self) -> str:
        return "\n".join(raised.summary for raised in self.chain)

    @cached_property
    def unwrapped(self) -> str:
        """Each exception whose message breaks off within a sentence, on one line."""
        joined = [_WRAP.sub(" ", raised.summary) for raised in self.chain]
        return "\n".join(line for text in joined for line in text.split("\n") if line not in self.summary)

    @property
    def frames(self) -> tuple[Frame, ...]:
        """The frames of the whole chain. Those of its first exception come last."""
        frames: list[Frame] = []
        for raised in reversed(self.chain):
            frames += raised.frames
        return tuple(frames)
