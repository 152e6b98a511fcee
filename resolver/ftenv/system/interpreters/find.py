"""Where an environment's interpreter is."""

import os
import shutil
import sys
from pathlib import Path


def venv_python(venv: Path) -> Path:
    return venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def activated_python() -> Path | None:
    homes = [Path(os.environ[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(name)]
    return next(filter(Path.exists, map(venv_python, homes)), None)


def active_python() -> Path:
    """The activated environment's interpreter; else that of ./.venv; else the one on PATH."""
    local = venv_python(Path(".venv"))
    on_path = shutil.which("python") or shutil.which("python3") or sys.executable
    return activated_python() or (local if local.exists() else Path(on_path))
