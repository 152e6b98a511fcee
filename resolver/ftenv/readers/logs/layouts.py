"""Tracebacks of notebooks, rich and pytest, rewritten as Python prints them."""

import re
from collections.abc import Iterator, Sequence

from ftenv.readers.logs.lines import Line

_PATH = r"(?P<path>[^\s\"'()\[\]]{1,400}\.py)"
_FUNCTION = r"(?:[\w<>]+\.)*(?P<function><[^>]{1,40}>|\w+)"
_CELL = r"(?P<path>Cell In ?\[\d+\]|Input In \[\d+\]|<(?:ipython-input|command)-[\w-]+>)"
_HEADINGS = (
    re.compile(rf"(?:File )?{_PATH}:(?P<line>\d{{1,7}})(?:[,:]? ?in ?{_FUNCTION}(?:\(.*)?)?$"),
    re.compile(rf"{_PATH} in {_FUNCTION}(?:\(.*)?$"),
    re.compile(rf"(?:File )?{_CELL}(?:(?:, line |:)\d+)?(?:,? in {_FUNCTION}.*)?$"),
)
_SOURCE = re.compile(r"(?P<marked>-{0,6}> ?|❱ ?)?(?P<line>\d{1,7})(?: [ │]*(?P<code>.*))?$")
_MARKED_WITHIN = 12


def as_python_prints(lines: Sequence[Line]) -> Iterator[Line]:
    """Each frame as a `File` line and its code. The source that is shown around it is dropped: it did not run."""
    lines = list(_unboxed(lines))
    in_frame = False
    for index, line in enumerate(lines):
        if heading := _heading(line.text):
            in_frame = True
            shown = (_SOURCE.match(each.text) for each in lines[index + 1 : index + _MARKED_WITHIN])
            marked = next((source for source in shown if source and source["marked"]), None)
            number = heading.groupdict().get("line") or (marked["line"] if marked else 0)
            yield line._replace(text=f'File "{heading["path"]}", line {number}, in {_function(heading)}')
        elif in_frame and (source := _SOURCE.match(line.text)):
            if source["marked"]:
                yield line._replace(text=source["code"] or "")
        elif not (in_frame and line.text.startswith("(...")):
            in_frame = in_frame and not line.text
            yield line


def _heading(text: str) -> re.Match[str] | None:
    if ".py" not in text and "In" not in text[:8] and "<" not in text[:6]:
        return None
    return next(filter(None, (pattern.match(text) for pattern in _HEADINGS)), None)


def _function(heading: re.Match[str]) -> str:
    name = heading["function"] or "<module>"
    return "<module>" if name.startswith("<cell") else name


def _unboxed(lines: Sequence[Line]) -> Iterator[Line]:
    """rich draws a box around a traceback, and wraps a long path inside it."""
    wrapped = ""
    for line in lines:
        if not line.text.startswith(tuple("│╭╰┌└")):
            yield line._replace(text=line.text.rstrip("│ ")) if line.text.endswith("│") else line
        elif line.text[0] != "│":
            yield line._replace(text="Traceback (most recent call last):" * ("Traceback" in line.text))
        elif (text := line.text.strip("│ ")) and (wrapped or re.match(r"/|[A-Z]:\\", text)) and len(wrapped) < 400:
            wrapped += text
        else:
            if wrapped:
                yield line._replace(text=wrapped)
            wrapped = ""
            yield line._replace(text=text)
