"""Running the probe's script in another interpreter."""

import shutil
import subprocess
from pathlib import Path
from typing import Self

from ftenv.core.errors import InputError
from ftenv.system.interpreters.find import venv_python

_TIMEOUT = 120


class Probe:
    """It runs from the moment that it is made. `python` is an interpreter, a command or an environment's folder."""

    def __init__(self, python: Path) -> None:
        # Symlinks are kept: a virtual environment's python is a link to the base one.
        self.executable = (venv_python(python) if python.is_dir() else Path(shutil.which(python) or python)).absolute()
        nowhere = subprocess.DEVNULL
        try:
            self._process = subprocess.Popen(
                [self.executable, "-c", probe_source()], stdin=nowhere, stdout=subprocess.PIPE, stderr=nowhere
            )
        except OSError as error:
            raise InputError(f"cannot run {self.executable}: {error.strerror}") from None

    def output(self) -> bytes:
        try:
            return self._process.communicate(timeout=_TIMEOUT)[0]
        except subprocess.TimeoutExpired:
            raise no_answer(self.executable) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:
            self._process.kill()


def probe_source() -> str:
    """A program for `python -c`, which needs nothing but the standard library."""
    return Path(__file__).with_name("probe_script.py").read_text(encoding="utf-8")


def no_answer(executable: Path) -> InputError:
    return InputError(f"{executable} did not answer as Python 3.8 or newer")
