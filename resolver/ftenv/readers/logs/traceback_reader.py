"""Finding the tracebacks among a log's lines."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ftenv.core.frame import Frame
from ftenv.readers.logs.lines import Line
from ftenv.readers.logs.tracebacks import Failure, Raised

_FRAME = re.compile(r'(?:File ")?([^"]{1,400})", line (\d{1,7})(?:,? in ?(<[^>]{1,40}>|[\w.]*))? *(.*)')
_USUAL_NAME = r"(?:\w{1,40}\.){0,8}(?:[A-Z]\w{0,60})?(?:(?<=\w)Error|Exception|Interrupt)(?:\(\w+\))?"
_EXCEPTION = re.compile(rf"({_USUAL_NAME}|StopIteration|_?queue\.Empty|what\(\))(?::[ :]*(.*)|$)")
_ANY_EXCEPTION = re.compile(r"((?:\w{1,40}\.){1,8}\w{1,60}|[A-Z][a-z]{1,30}[A-Z]\w{1,40})(?<!Warning): (.*)")
_RAISED_NAME = re.compile(r"((?:[\w<>]{1,40}\.){0,8}[A-Z]\w{0,60})(?:: (.*)|$)")
_QUOTED_EXCEPTION = re.compile(rf"(?<![\w.])({_USUAL_NAME})(?:: |\(['\"])(.+)")
_LINK = ("The above exception was the direct cause", "During handling of the above exception")
# What Python prints above an exception that does not stop it.
_FORGIVEN = ("Exception ignored", "--- Logging error", "Error in atexit", "If you are a user of the module")
TRAINING_STEP = re.compile(r"\bloss['\"]?[:=] ?['\"]?\d")
# The lines that end an exception's message.
_OTHER_OUTPUT = re.compile(
    r"```|~~~|#+ |={5}|-{5}|\W?(?:INFO|DEBUG|ERROR)\b|\[[EWI]\d* |(?:wandb|srun|slurmstepd): "
    rf"|.{{0,80}}(?:\d%(?:\|| \d+/)|failed \(exitcode|NCCL INFO|{TRAINING_STEP.pattern})|\{{['\"]\w*loss"
    r'|"""$|\[?(?:\.\.\.|…)\]?$|\[end of output|\+-[-+]-|(?:\(\S+\) )?(?:\S+@\S+|\S*)[$#] '
    r"|Set the environment variable HYDRA_FULL_ERROR"
    # A pasted environment.
    r"|[-*]? ?[\w` -]{1,40} version[^:]{0,20}: |[\w.-]{1,60}(?:==|  +)\d+\.\d\S*$|Package +Version|\*\*\w"
)
# What people, IPython and Colab put in place of frames. Python's own `...<5 lines>...` stands for source.
_GAP = re.compile(
    r"[\[(<]?(?:(?:\. ?){3,60}|[…。⋮]{1,20})[\])>]?|\d+ frames"
    r"|[\[(<.…][\w .…]{0,40}\b(?:frames?|snip(?:ped)?|omitted|truncated)\b[\w .…:]{0,60}[\])>]?"
)
_MOST_MESSAGE_LINES = 24
_MOST_FRAMES = 200
_MOST_CHAINED = 12


def find_tracebacks(lines: Sequence[Line]) -> list[Failure]:
    """Return each chain of exceptions. Each writer's lines are read apart, so that interleaved ranks do not mix."""
    writers = {line.source for line in lines if line.source}
    is_interleaved = len(writers) > 1
    readers: defaultdict[str, _Reader] = defaultdict(_Reader)
    for index, line in enumerate(lines):
        writer = line.source if is_interleaved else ""
        readers[writer].take(index, line)

    failures = []
    for reader in readers.values():
        reader.finish()
        failures += reader.failures
    return failures


@dataclass
class _Reader:
    """Takes one writer's lines in order. All fields but `failures` are about the exception that is being read."""

    failures: list[Failure] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    kind: str = ""
    """Empty until the line that names the exception is read."""
    message: list[str] = field(default_factory=list)
    start: int = 0
    end: int = 0
    is_linked: bool = False
    """Whether it continues the chain of the last failure."""
    is_forgiven: bool = False
    lines_since_frame: int = 0
    """Blank lines do not count."""

    def take(self, index: int, line: Line) -> None:
        text = line.text
        if text:
            self.lines_since_frame += 1

        if found := _FRAME.match(text):
            frame = Frame(path=found[1], line=int(found[2]), function=found[3] or "<module>", code=found[4])
            self._take_frame(index, frame)
        elif text.startswith("Traceback (most"):
            self._take_heading()
        elif text.startswith(_LINK):
            self.finish()
            self.is_linked = True
        elif text.startswith(_FORGIVEN):
            self.finish()
            self.is_forgiven = True
        elif found := self._match_exception(line):
            self._take_exception(index, kind=found[1], message=found[2] or "")
        elif self.kind:
            self._take_more_message(index, line)
        elif self._is_gap(text):
            self.frames[-1] = replace(self.frames[-1], is_before_gap=True)
        elif self._is_code_of_last_frame(text):
            self.frames[-1] = replace(self.frames[-1], code=text)
        elif self.lines_since_frame > _MOST_MESSAGE_LINES or (self.is_forgiven and line.is_warning):
            self.finish()

    def finish(self) -> None:
        """Record the exception that is being read, if there is one."""
        if not (self.kind or self.frames):
            return
        message = "\n".join(self.message).strip()
        self._record(Raised(self.kind, message, tuple(self.frames[-_MOST_FRAMES:])))
        self.frames = []
        self.kind = ""
        self.message = []
        self.is_linked = False
        self.is_forgiven = False

    def _record(self, raised: Raised) -> None:
        last = self.failures[-1] if self.failures else None
        if last and self.is_linked:
            chain = (*last.chain[:_MOST_CHAINED], raised)
            self.failures[-1] = replace(last, chain=chain, end=self.end)
        elif last and not self.kind and not last.frames and self.start - last.end < 5:
            # SageMaker quotes the exception first, and cuts the traceback short.
            with_frames = replace(last.chain[0], frames=raised.frames)
            self.failures[-1] = replace(last, chain=(with_frames,), end=self.end)
        else:
            is_in_destructor = bool(self.frames) and self.frames[0].function == "__del__"
            was_survived = self.is_forgiven or is_in_destructor
            self.failures.append(Failure(chain=(raised,), start=self.start, end=self.end, was_survived=was_survived))

    def _take_heading(self) -> None:
        # A heading that closely follows a frame does not end that frame's traceback.
        if self.kind or self.lines_since_frame > 3:
            self.finish()
        self._link_to_wrapper()

    def _take_frame(self, index: int, frame: Frame) -> None:
        if self.kind:
            self.finish()
            self._link_to_wrapper()
        if not self.frames:
            self.start = index
        self.frames.append(frame)
        self.end = index
        self.lines_since_frame = 0

    def _link_to_wrapper(self) -> None:
        """Chain a new traceback to the last exception, if that one announced it."""
        if self.failures and not self.frames and self.failures[-1].chain[-1].is_wrapper:
            self.is_linked = True

    def _is_gap(self, text: str) -> bool:
        return bool(self.frames) and _GAP.fullmatch(text) is not None

    def _is_code_of_last_frame(self, text: str) -> bool:
        if not self.frames or self.frames[-1].code:
            return False
        return self.lines_since_frame == 1 and bool(text)

    def _match_exception(self, line: Line) -> re.Match[str] | None:
        """Match the line that names an exception. The groups are its type and its message."""
        text = line.text
        if found := _EXCEPTION.match(text):
            has_message = found[2] is not None
            ends_a_traceback = self.frames and not self.kind
            return found if has_message or ends_a_traceback else None
        if self.kind or line.is_warning or text.startswith(("raise ", "except ")):
            return None

        if self.frames:
            if found := _ANY_EXCEPTION.match(text) or self._match_raised_name(text):
                return found
            if self.lines_since_frame == 1:  # the frame's code
                return None
        if "Error" in text or "Exception" in text:
            return _QUOTED_EXCEPTION.search(text)
        return None

    def _match_raised_name(self, text: str) -> re.Match[str] | None:
        """Match an exception of any name, if the code of the last frame raises it."""
        found = _RAISED_NAME.match(text)
        if not found:
            return None
        name = found[1].rpartition(".")[2]
        is_raised = re.search(rf"\braise [\w.]*{name}\b", self.frames[-1].code)
        return found if is_raised else None

    def _take_exception(self, index: int, kind: str, message: str) -> None:
        if self.kind:
            self.finish()
        if not self.frames:
            self.start = index
        self.kind = kind
        self.message = [message]
        self.end = index

    def _take_more_message(self, index: int, line: Line) -> None:
        if not line.text:
            more_is_announced = not self.message[-1] or self.message[-1].endswith(":")
            if not more_is_announced:
                self.finish()
        elif line.is_warning or _OTHER_OUTPUT.match(line.text) or len(self.message) > _MOST_MESSAGE_LINES:
            self.finish()
        else:
            self.message.append(line.text)
            self.end = index
