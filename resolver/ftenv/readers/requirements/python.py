"""Reads a project's .python-version."""

import re
from pathlib import Path

from ftenv.core.files import read_text
from ftenv.core.python_limit import PythonLimit

# As pyenv and uv spell it: 3.11, 3.11.7, 3.11.7/envs/train, cpython@3.11, cpython-3.11.7-linux-x86_64-gnu.
_VERSION_NAME = re.compile(r"(?:c?python[@-]?|cp)?3\.?(?P<minor>[0-9]{1,2})(?![0-9])")


def read_python_version(path: Path) -> PythonLimit | None:
    """Return the limit that the file's first entry sets.

    Return None if that names no version, as `system` and the name of a pyenv environment do not.
    """
    without_comments = re.sub(r"#.*", "", read_text(path))
    entries = without_comments.split()
    if not entries:
        return None
    first = entries[0]
    if first.startswith((">", "<", "=", "~")):
        return PythonLimit.of([first], str(path))
    found = _VERSION_NAME.match(first)
    if found is None:
        return None
    minor = found["minor"]
    return PythonLimit(minors=frozenset([int(minor)]), text=f"{path} asks for Python 3.{minor}")
