"""Tracebacks of notebooks, rich and pytest, rewritten as Python prints them."""

import re
from collections.abc import Iterator, Sequence

from ftenv.readers.logs.lines import Line

_PATH = r"(?P<path>[^\s\"'()\[\]]{1,400}\.py)"
_FUNCTION = r"(?:[\w<>]+\.)*(?P<function><[^>]{1,40}>|\w+)"
_CELL = r"(?P<path>Cell In ?\[\d+\]|Input In \[\d+\]|<(?:ipython-input|command)-[\w-]+>)"
_HEADINGS = (
    re.compile(rf"(?:File )?{_PATH}(?::|, line )(?P<line>\d{{1,7}})(?:[,:]? ?in ?{_FUNCTION}(?:\(.*)?)?$"),
    re.compile(rf"{_PATH} in {_FUNCTION}(?:\(.*)?$"),
    re.compile(rf"(?:File )?{_CELL}(?:(?:, line |:)\d+)?(?:,? in {_FUNCTION}.*)?$"),
)
_SOURCE = re.compile(r"(?P<marked>-{0,6}> ?|❱ ?)?(?P<line>\d{1,7})(?: [ │]*(?P<code>.*))?$")
_MARKED_WITHIN_LINES = 12
_BOX_CORNERS = ("╭", "╰", "┌", "└")
_ABSOLUTE_PATH = re.compile(r"/|[A-Z]:\\")
_LONGEST_PATH = 400


def as_python_prints(lines: Sequence[Line]) -> Iterator[Line]:
    """Yield `lines` with each frame as a `File` line and its code.

    The source that is shown around that code is dropped: it did not run.
    """
    lines = list(_unboxed(lines))
    in_frame = False
    for index, line in enumerate(lines):
        if heading := _heading(line.text):
            in_frame = True
            below = lines[index + 1 : index + _MARKED_WITHIN_LINES]
            yield line._replace(text=_file_line(heading, below))
        elif not in_frame:
            yield line
        elif source := _SOURCE.match(line.text):
            if source["marked"]:
                yield line._replace(text=source["code"] or "")
        elif not line.text.startswith("(..."):  # which stands for source that a notebook leaves out
            if line.text:
                in_frame = False
            yield line


def _heading(text: str) -> re.Match[str] | None:
    """Match the line that starts a frame, in any of the layouts."""
    # A quick test spares most lines the patterns.
    if ".py" not in text and "In" not in text[:8] and "<" not in text[:6]:
        return None
    for pattern in _HEADINGS:
        if heading := pattern.match(text):
            return heading
    return None


def _file_line(heading: re.Match[str], below: Sequence[Line]) -> str:
    number = heading.groupdict().get("line") or _marked_line_number(below)
    function = heading["function"]
    if not function or function.startswith("<cell"):
        function = "<module>"
    return f'File "{heading["path"]}", line {number}, in {function}'


def _marked_line_number(lines: Sequence[Line]) -> str:
    """Return the number of the first source line that has an arrow, or 0."""
    for line in lines:
        source = _SOURCE.match(line.text)
        if source and source["marked"]:
            return source["line"]
    return "0"


def _unboxed(lines: Sequence[Line]) -> Iterator[Line]:
    """Yield `lines` without the box that rich draws around a traceback. A path that it wrapped is joined again."""
    path = ""
    for line in lines:
        if line.text.startswith(_BOX_CORNERS):
            title = "Traceback (most recent call last):" if "Traceback" in line.text else ""
            yield line._replace(text=title)
        elif line.text.startswith("│"):
            text = line.text.strip("│ ")
            is_part_of_path = text and (path or _ABSOLUTE_PATH.match(text))
            if is_part_of_path and len(path) < _LONGEST_PATH:
                path += text
                continue
            if path:
                yield line._replace(text=path)
                path = ""
            yield line._replace(text=text)
        elif line.text.endswith("│"):
            yield line._replace(text=line.text.rstrip("│ "))
        else:
            yield line
