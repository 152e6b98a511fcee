"""The Pythons that a project allows."""

import re
from pathlib import Path

from ftenv.core.files import read_text
from ftenv.core.python_limit import PythonLimit

# As pyenv and uv spell it: 3.11, 3.11.7, 3.11.7/envs/train, cpython@3.11, cpython-3.11.7-linux-x86_64-gnu.
_VERSION_NAME = re.compile(r"(?:c?python[@-]?|cp)?3\.?([0-9]{1,2})(?![0-9])")


def read_python_version(path: Path) -> PythonLimit | None:
    """From a .python-version. None if it names no version, as `system` and a pyenv environment's name do."""
    words = re.sub(r"#.*", "", read_text(path)).split()
    if not words:
        return None
    if words[0].startswith((">", "<", "=", "~")):
        return PythonLimit.of([words[0]], str(path))
    if found := _VERSION_NAME.match(words[0]):
        return PythonLimit(frozenset([int(found[1])]), f"{path} asks for Python 3.{found[1]}")
    return None
