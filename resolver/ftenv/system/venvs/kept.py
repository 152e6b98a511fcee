"""Lending an installed torch to a virtual environment, for a lock that was made with `--keep torch`."""

from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.core.lock import Lock
from ftenv.core.versions import minor
from ftenv.system.interpreters.find import active_python
from ftenv.system.interpreters.interpreter import Interpreter, inspect_interpreter
from ftenv.system.venvs.venv import Venv

_PATH_FILE = "ftenv-kept.pth"


def find_lender(lock: Lock, python: Path | None) -> Interpreter:
    """Return the interpreter `python`, or else the active one. It must have all that the lock keeps."""
    interpreter = inspect_interpreter(python or active_python())
    _check_version(interpreter, "Python", wanted=str(lock.target.python), found=minor(interpreter.python))
    for pin in lock.provided:
        installed = interpreter.packages.get(pin.name)
        _check_version(interpreter, pin.name, wanted=pin.version, found=installed)
    return interpreter


def _check_version(interpreter: Interpreter, name: str, *, wanted: object, found: object) -> None:
    # A version that was typed by hand may leave out the build's tag.
    without_tag = str(found).partition("+")[0]
    if str(wanted) not in (str(found), without_tag):
        raise InputError(
            f"the lock keeps an installed torch, and {interpreter.executable} is not where it was made; "
            f"name that interpreter with --python.\nwanted: {name} {wanted}\nfound: {found or 'none'}"
        )


def link_to_lender(venv: Venv, lender: Interpreter | None) -> None:
    """Put the lender's packages on the environment's path. Without a lender, remove an earlier link."""
    for site in venv.sites:
        if lender:
            (site / _PATH_FILE).write_text(f"{lender.torch_site}\n", encoding="utf-8")
        else:
            (site / _PATH_FILE).unlink(missing_ok=True)
