"""The stacks that faulthandler and py-spy print of a live or dying process."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ftenv.core.frame import Frame
from ftenv.readers.logs.lines import Line

_HEADING = re.compile(
    r"(?:Current thread|Thread|Stack) (?:0x\w+ )?(?:\[[^]]{0,80}\] )?\(most recent call first\)"
    r"|Thread \w+ \((?:idle|active)[\w+]{0,10}\)"
)
_FAULTHANDLER_FRAME = re.compile(r'File "(?P<path>[^"]{1,400})", line (?P<line>\d{1,7}) in (?P<function>\S+)$')
_PY_SPY_FRAME = re.compile(r"(?P<function>[\w<>.]{1,200}) \((?P<path>[^()]{1,400}):(?P<line>\d{1,7})\)$")
_NATIVE_FRAME = re.compile(r".{1,400} \([^() ]{1,400}\)$|<no Python frame>|Garbage-collecting|\.\.\.$")
# Python starts every thread but the main one here.
_THREAD_START = "_bootstrap"
_FEWEST_FRAMES_WITHOUT_HEADING = 3
_MOST_FRAMES = 200


@dataclass(frozen=True)
class ThreadDump:
    """One thread's stack."""

    frames: tuple[Frame, ...]
    """Outermost first, as in a traceback."""
    places: tuple[int, ...]
    """The indexes of its lines among the log's."""
    is_current: bool
    """Whether this thread received the signal."""

    @property
    def is_main(self) -> bool:
        return bool(self.frames) and self.frames[0].function != _THREAD_START


def find_dumps(lines: Sequence[Line]) -> list[ThreadDump]:
    """Return each thread's stack, in the log's order."""
    dumps = []
    for places in _groups(lines):
        texts = [lines[place].text for place in places]
        frames = [frame for text in texts if (frame := _frame(text))]
        has_heading = _HEADING.search(texts[0]) is not None
        if has_heading or len(frames) >= _FEWEST_FRAMES_WITHOUT_HEADING:
            outermost_first = tuple(reversed(frames[:_MOST_FRAMES]))
            is_current = texts[0].startswith(("Current thread", "Stack"))
            dumps.append(ThreadDump(outermost_first, tuple(places), is_current))
    return sorted(dumps, key=lambda dump: dump.places)


def _groups(lines: Sequence[Line]) -> Iterator[list[int]]:
    """Yield the indexes of each heading and the frames under it. Each writer's lines are read apart."""
    by_writer: dict[str, list[int]] = {}
    for index, line in enumerate(lines):
        if not line.text:
            continue
        group = by_writer.get(line.source)
        is_heading = "(" in line.text and _HEADING.search(line.text) is not None
        is_frame = not is_heading and _frame(line.text) is not None
        if group and not is_heading and (is_frame or _NATIVE_FRAME.match(line.text)):
            group.append(index)
            continue
        if group:
            yield by_writer.pop(line.source)
        if is_heading or is_frame:
            by_writer[line.source] = [index]
    yield from by_writer.values()


def _frame(text: str) -> Frame | None:
    found = _FAULTHANDLER_FRAME.match(text) or _PY_SPY_FRAME.match(text)
    if found is None:
        return None
    function = found["function"].rpartition(".")[2]  # py-spy may put the class before it
    return Frame(path=found["path"], line=int(found["line"]), function=function)


def without_dumps(lines: Sequence[Line], dumps: Sequence[ThreadDump]) -> list[Line]:
    """Return `lines` with those of `dumps` left blank, so that they are not taken for a traceback."""
    blanked = list(lines)
    for dump in dumps:
        for place in dump.places:
            blanked[place] = lines[place]._replace(text="")
    return blanked
