"""Exceptions, their frames, and the chains that they form."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ftenv.core.frame import Frame
from ftenv.readers.logs.lines import Line

_FRAME = re.compile(r'(?:File ")?([^"]{1,400})", line (\d{1,7})(?:,? in ?(<[^>]{1,40}>|[\w.]*))? *(.*)')
_USUAL_NAME = r"(?:\w{1,40}\.){0,8}(?:[A-Z]\w{0,60})?(?:(?<=\w)Error|Exception|Interrupt)(?:\(\w+\))?"
_EXCEPTION = re.compile(rf"({_USUAL_NAME}|StopIteration|_?queue\.Empty|what\(\))(?::[ :]*(.*)|$)")
_ANY_EXCEPTION = re.compile(r"((?:\w{1,40}\.){1,8}\w{1,60}|[A-Z][a-z]{1,30}[A-Z]\w{1,40})(?<!Warning): (.*)")
_RAISED_NAME = re.compile(r"((?:[\w<>]{1,40}\.){0,8}[A-Z]\w{0,60})(?:: (.*)|$)")
_QUOTED_EXCEPTION = re.compile(rf"(?<![\w.])({_USUAL_NAME})(?:: |\(['\"])(.+)")
_LINK = ("The above exception was the direct cause", "During handling of the above exception")
_FORGIVEN = ("Exception ignored", "--- Logging error", "Error in atexit", "If you are a user of the module")
TRAINING = re.compile(r"\bloss['\"]?[:=] ?['\"]?\d")
_OTHER_OUTPUT = re.compile(
    r"```|~~~|#+ |={5}|-{5}|\W?(?:INFO|DEBUG|ERROR)\b|\[[EWI]\d* |(?:wandb|srun|slurmstepd): "
    rf"|.{{0,80}}(?:\d%(?:\|| \d+/)|failed \(exitcode|NCCL INFO|{TRAINING.pattern})|\{{['\"]\w*loss"
    r'|"""$|\[?(?:\.\.\.|…)\]?$|\[end of output|\+-[-+]-|(?:\(\S+\) )?(?:\S+@\S+|\S*)[$#] '
    # A pasted environment.
    r"|[-*]? ?[\w` -]{1,40} version[^:]{0,20}: |[\w.-]{1,60}(?:==|  +)\d+\.\d\S*$|Package +Version|\*\*\w"
)
_MESSAGE_LINES, _MOST_FRAMES, _MOST_CHAINED = 24, 200, 12


@dataclass(frozen=True)
class Raised:
    kind: str
    """The exception's type. Empty for a traceback that is cut short, and for an error that is not Python's."""
    message: str
    frames: tuple[Frame, ...] = ()
    """Outermost first."""

    @property
    def summary(self) -> str:
        return ": ".join(filter(None, (self.kind, self.message)))

    @property
    def is_wrapper(self) -> bool:
        """Whether it announces the traceback of an exception from another process or task."""
        holds_others = "RayTaskError" in self.kind or self.kind.endswith("ExceptionGroup")
        return holds_others or self.message.endswith(("Original", "following error:"))

    @cached_property
    def text(self) -> str:
        frames = (f'File "{each.path}", line {each.line}, in {each.function}\n{each.code}' for each in self.frames)
        return "\n".join([*frames, self.summary])


@dataclass(frozen=True)
class Failure:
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
    passage: str = ""
    """Its last lines as the log has them, which keep what an odd layout hides from the chain."""

    @cached_property
    def text(self) -> str:
        return "\n".join(raised.text for raised in self.chain)

    @cached_property
    def summary(self) -> str:
        return "\n".join(raised.summary for raised in self.chain)

    @property
    def frames(self) -> tuple[Frame, ...]:
        return tuple(frame for raised in reversed(self.chain) for frame in raised.frames)


@dataclass
class _Reader:
    """Takes one writer's lines in order."""

    failures: list[Failure] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    kind: str = ""
    message: list[str] = field(default_factory=list)
    start: int = 0
    end: int = 0
    is_linked: bool = False
    is_forgiven: bool = False
    since_frame: int = 0

    def take(self, index: int, line: Line) -> None:
        text = line.text
        self.since_frame += bool(text)
        if found := _FRAME.match(text):
            self._frame(index, Frame(found[1], int(found[2]), found[3] or "<module>", found[4]))
        elif text.startswith(("Traceback (most", *_LINK, *_FORGIVEN)):
            if self.kind or not text.startswith("Traceback") or self.since_frame > 3:
                self.finish()
            self.is_linked |= text.startswith(_LINK) or (text.startswith("Traceback") and self._follows_wrapper())
            self.is_forgiven |= text.startswith(_FORGIVEN)
        elif found := self._exception(line):
            if self.kind:
                self.finish()
            self.start = self.start if self.frames else index
            self.kind, self.message, self.end = found[1], [found[2] or ""], index
        elif self.kind:
            self._continue(index, line)
        elif self.frames and self.since_frame == 1 and text and text != "..." and not self.frames[-1].code:
            self.frames[-1] = replace(self.frames[-1], code=text)
        elif self.since_frame > _MESSAGE_LINES or (self.is_forgiven and line.is_warning):
            self.finish()

    def _frame(self, index: int, frame: Frame) -> None:
        if self.kind:
            self.finish()
            self.is_linked |= self._follows_wrapper()
        self.start = self.start if self.frames else index
        self.frames.append(frame)
        self.end, self.since_frame = index, 0

    def _follows_wrapper(self) -> bool:
        return bool(self.failures) and not self.frames and self.failures[-1].chain[-1].is_wrapper

    def _exception(self, line: Line) -> re.Match[str] | None:
        text = line.text
        if found := _EXCEPTION.match(text):
            return found if found[2] is not None or (self.frames and not self.kind) else None
        if self.kind or line.is_warning or text.startswith(("raise ", "except ")):
            return None
        if self.frames and (found := _ANY_EXCEPTION.match(text)):
            return found
        if self.frames and (found := _RAISED_NAME.match(text)):
            name = found[1].rpartition(".")[2]
            if re.search(rf"\braise [\w.]*{name}\b", self.frames[-1].code):
                return found
        is_code = self.frames and self.since_frame == 1
        return _QUOTED_EXCEPTION.search(text) if not is_code and ("Error" in text or "Exception" in text) else None

    def _continue(self, index: int, line: Line) -> None:
        if not line.text and (not self.message[-1] or self.message[-1].endswith(":")):
            return
        if not line.text or line.is_warning or _OTHER_OUTPUT.match(line.text) or len(self.message) > _MESSAGE_LINES:
            self.finish()
        else:
            self.message.append(line.text)
            self.end = index

    def finish(self) -> None:
        if not (self.kind or self.frames):
            return
        raised = Raised(self.kind, "\n".join(self.message).strip(), tuple(self.frames[-_MOST_FRAMES:]))
        last = self.failures[-1] if self.failures else None
        if last and self.is_linked:
            self.failures[-1] = replace(last, chain=(*last.chain[:_MOST_CHAINED], raised), end=self.end)
        elif last and not self.kind and not last.frames and self.start - last.end < 5:
            # SageMaker quotes the exception first, and cuts the traceback short.
            self.failures[-1] = replace(last, chain=(replace(last.chain[0], frames=raised.frames),), end=self.end)
        else:
            is_destructors = bool(self.frames) and self.frames[0].function == "__del__"
            self.failures.append(Failure((raised,), self.start, self.end, self.is_forgiven or is_destructors))
        self.frames, self.kind, self.message, self.is_linked, self.is_forgiven = [], "", [], False, False


def failures(lines: Sequence[Line]) -> Iterator[Failure]:
    """Each writer's lines are read apart, so that interleaved ranks do not mix."""
    is_mixed = len({line.source for line in lines} - {""}) > 1
    readers: dict[str, _Reader] = {}
    for index, line in enumerate(lines):
        source = line.source if is_mixed else ""
        if source not in readers:
            readers[source] = _Reader()
        readers[source].take(index, line)
    for reader in readers.values():
        reader.finish()
        yield from reader.failures
