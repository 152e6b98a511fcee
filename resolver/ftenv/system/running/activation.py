"""What activating a virtual environment does."""

import os
from pathlib import Path

from ftenv.system.interpreters.find import venv_python


def activated_variables(venv: Path) -> dict[str, str]:
    """Return this process's environment variables, with the environment at `venv` activated."""
    venv = venv.absolute()
    variables = dict(os.environ)
    variables.pop("PYTHONHOME", None)
    variables["VIRTUAL_ENV"] = str(venv)
    variables["PATH"] = os.pathsep.join([str(venv_python(venv).parent), *os.get_exec_path()])
    # Otherwise what Python prints would come late, out of order, and not at all if it is killed.
    variables.setdefault("PYTHONUNBUFFERED", "1")
    return variables
