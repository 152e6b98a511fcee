"""Finds an environment's interpreter."""

import os
import shutil
import sys
from pathlib import Path


def venv_python(venv: Path) -> Path:
    """Return where the environment in this folder has its interpreter."""
    if os.name == "nt":
        return venv / "Scripts/python.exe"
    return venv / "bin/python"


def activated_python() -> Path | None:
    """Return the interpreter of the activated virtual or conda environment, if there is one."""
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if folder := os.environ.get(variable):
            python = venv_python(Path(folder))
            if python.exists():
                return python
    return None


def active_python() -> Path:
    """Return the activated environment's interpreter, or else that of ./.venv, or else the one on PATH."""
    if activated := activated_python():
        return activated
    local = venv_python(Path(".venv"))
    if local.exists():
        return local
    return Path(shutil.which("python") or shutil.which("python3") or sys.executable)
