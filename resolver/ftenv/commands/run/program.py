"""Which program a command starts in an environment."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from ftenv.core.finding import Finding, derived
from ftenv.system.venvs.venv import Venv

_SHEBANG_BYTES = 512


def with_interpreter(command: Sequence[str], venv: Venv) -> list[str]:
    """Return the words to run. As with `uv run`, a script is given to the environment's Python."""
    if command[0].endswith(".py") and os.path.isfile(command[0]):  # noqa: PTH113
        return [str(venv.python.absolute()), *command]
    return list(command)


def foreign_program(name: str, venv: Venv) -> Finding | None:
    """Return a warning if `name` is not in the environment, and is found in another Python's, as `pip` often is."""
    if os.sep in name or shutil.which(name, path=venv.python.parent):
        return None
    found = shutil.which(name)
    if found is None or name == "ftenv" or not _is_a_python_script(Path(found)):
        return None
    return Finding(
        id="program-outside-environment",
        severity="warning",
        category="config",
        title=f"{name} is not in {venv.folder}",
        cause=f"{found} is run instead. It starts another Python, which does not see the locked packages.",
        fix="Add its package to the lock, or start it as `python -m MODULE`.",
        evidence=(derived(f"the first line of {found}"),),
    )


def _is_a_python_script(path: Path) -> bool:
    """One that asks `env` for its Python gets the environment's."""
    if not os.access(path, os.R_OK):
        return False
    with path.open("rb") as stream:
        first_line = stream.readline(_SHEBANG_BYTES)
    return first_line.startswith(b"#!") and b"/python" in first_line
