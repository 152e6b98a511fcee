"""Reading the output of an sdist's failed build."""

import re

from ftenv.core.secrets.text import excerpt

_FRAMES = re.compile(r"^( *)Traceback \(most recent call last\):\n(\1 .*\n)+", re.MULTILINE)
_LINES = 4
_WIDTH = 300


def last_lines(output: str) -> str:
    """Return the end of a build's output, indented, without the frames of its tracebacks."""
    lines = [line.strip() for line in _FRAMES.sub("", output).splitlines() if line.strip()]
    return "\n".join(f"  {excerpt(line, _WIDTH)}" for line in lines[-_LINES:])
