"""Runs `probe_script` in another interpreter."""

import shutil
import subprocess
from pathlib import Path
from typing import Self

from ftenv.core.errors import InputError
from ftenv.system.interpreters.find import venv_python

_TIMEOUT_SECONDS = 120


class Probe:
    """A run of the script, which starts as soon as this is made and is killed when its `with` block ends.

    `python` is an interpreter, a command on PATH or an environment's folder.
    """

    def __init__(self, python: Path) -> None:
        self.executable = _executable(python)
        try:
            self._process = subprocess.Popen(
                [self.executable, "-c", probe_source()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        except OSError as error:
            raise InputError(f"cannot run {self.executable}: {error.strerror}") from None

    def output(self) -> bytes:
        """Wait for the script to end, and return what it printed."""
        try:
            stdout, _ = self._process.communicate(timeout=_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise no_answer(self.executable) from None
        return stdout

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:  # closes its pipe, and waits for it
            self._process.kill()


def _executable(python: Path) -> Path:
    """Return the interpreter's absolute path. Links are kept: a virtual environment's python is one to the base."""
    if python.is_dir():
        return venv_python(python).absolute()
    return Path(shutil.which(python) or python).absolute()


def probe_source() -> str:
    """Return a program for `python -c`, which needs nothing but the standard library."""
    return Path(__file__).with_name("probe_script.py").read_text(encoding="utf-8")


def no_answer(executable: Path) -> InputError:
    """Return the error for a program that did not print the probe's answer."""
    return InputError(f"{executable} did not answer as Python 3.8 or newer")
