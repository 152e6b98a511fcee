"""Finding the lock that applies, and telling whether an environment is in step with it."""

from pathlib import Path

from packaging.version import InvalidVersion, Version

from ftenv.core.lock import LOCK_NAME, Lock
from ftenv.core.pin import Pin
from ftenv.core.urls import comparable
from ftenv.system.venvs.losses import displaced
from ftenv.system.venvs.venv import Installed, Venv


def nearest_lock() -> Path:
    """Return the lock of the current folder or the nearest one above it; or, with none, where it is expected."""
    here = Path(LOCK_NAME)
    if here.exists():
        return here
    for folder in Path.cwd().parents:
        if (folder / LOCK_NAME).exists():
            return folder / LOCK_NAME
    return here


def out_of_step(venv: Venv, lock: Lock, folder: Path) -> str | None:
    """Return the first way in which the environment fails the lock in `folder`. Further packages are no fault."""
    if not venv.exists:
        return "does not exist"
    if venv.unfinished.exists():
        return "was left unfinished"
    if not venv.python.exists():
        return "has lost its interpreter"
    if not any(site.parent.name.rstrip("t") == f"python{lock.target.python}" for site in venv.sites):
        return f"does not have Python {lock.target.python}"

    _, pins = lock.located(folder)
    installed = venv.installed()
    if own_copies := displaced(installed, pins):
        return f"has {own_copies[0]}, which is not the locked one"
    for pin in pins:
        if fault := _fault_of(pin, installed):
            return fault
    return None


def _fault_of(pin: Pin, installed: list[Installed]) -> str | None:
    if pin.url:
        # A folder's pin may bear the folder's name, so it is told by its place.
        places = {comparable(package.origin.url) for package in installed if package.origin}
        return None if comparable(pin.url) in places else f"lacks {pin.name} from the locked place"
    found = [package.version for package in installed if package.name == pin.name]
    if not found:
        return f"lacks {pin.name}"
    if not _is_the_locked_version(found[0], pin):
        return f"has {pin.name} {found[0]}, and the lock has {pin.version}"
    return None


def _is_the_locked_version(written: str, pin: Pin) -> bool:
    try:
        return Version(written) == pin.version
    except InvalidVersion:
        return False
