"""Telling what a word on the command line names: a lock, an environment, a report or an image."""

import os
import re
import shutil
from pathlib import Path
from typing import Literal

from ftenv.core.errors import InputError
from ftenv.core.lock import LOCK_NAME
from ftenv.system.containers.sif_sources import is_sif
from ftenv.system.interpreters.find import venv_python

STDIN = "-"
IMAGE_PREFIX = "docker://"

_INTERPRETER = re.compile(r"python[\d.]*t?(\.exe)?")
_TAGGED_IMAGE = re.compile(r"[a-z0-9][\w.:/-]*(:\w[\w.-]*|@sha256:[0-9a-f]+)")

Place = tuple[Literal["text", "interpreter", "sif", "image"], str]
"""How to read a side, and where. A text is a lock or a report, which only its contents tell."""


def place_of(name: str) -> Place:
    """Raises InputError if `name` means nothing, or two things."""
    if name == STDIN:
        return "text", name
    if name.startswith(IMAGE_PREFIX):
        return "image", name.removeprefix(IMAGE_PREFIX)
    if not name:
        raise InputError("an empty word names no lock, environment, report or image")

    path = Path(name)
    if path.is_dir():
        return _in_folder(path)
    if path.exists():
        if _INTERPRETER.fullmatch(path.name) and os.access(path, os.X_OK):
            return "interpreter", str(path.absolute())
        return ("sif" if is_sif(path) else "text"), name
    if _INTERPRETER.fullmatch(name) and shutil.which(name):
        return "interpreter", name
    if _TAGGED_IMAGE.fullmatch(name):
        return "image", name
    raise InputError(f"there is no {name}. If it is an image, give its tag, or write {IMAGE_PREFIX}{name}")


def _in_folder(folder: Path) -> Place:
    lock = folder / LOCK_NAME
    python = venv_python(folder)
    if lock.exists() and python.exists():
        raise InputError(f"{folder} is both a lock's folder and an environment; name {lock} or {python}")
    if lock.exists():
        return "text", str(lock)
    for interpreter in (python, venv_python(folder / ".venv")):
        if interpreter.exists():
            return "interpreter", str(interpreter.absolute())
    raise InputError(f"{folder} holds no {LOCK_NAME} and no environment; name a file in it")
