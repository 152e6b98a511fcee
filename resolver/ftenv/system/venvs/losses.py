"""What installing a lock would take out of an environment."""

from collections.abc import Sequence

from ftenv.core.pin import Pin
from ftenv.core.urls import comparable
from ftenv.system.venvs.venv import Installed

_SEEDS = {"pip", "setuptools", "wheel"}  # which venv and virtualenv put in by themselves


def unlocked(installed: Sequence[Installed], pins: Sequence[Pin]) -> list[Installed]:
    """Return the installed packages that the lock does not have."""
    expected = {pin.name for pin in pins} | _SEEDS
    others = [package for package in installed if package.name not in expected]
    return [package for package in others if not _is_from_a_pin(package, pins)]


def displaced(installed: Sequence[Installed], pins: Sequence[Pin]) -> list[Installed]:
    """Return the user's own copies of locked packages: a fork, an editable checkout, a wheel that they built."""
    locked = {pin.name for pin in pins}
    not_from_an_index = [package for package in installed if package.name in locked and package.origin]
    return [package for package in not_from_an_index if not _is_from_a_pin(package, pins)]


def _is_from_a_pin(package: Installed, pins: Sequence[Pin]) -> bool:
    """Return whether the package was installed from the URL of one of `pins`, and in the same way."""
    origin = package.origin
    if origin is None:
        return False
    places = {comparable(pin.url) for pin in pins if pin.url and pin.editable == origin.editable}
    return comparable(origin.url) in places
