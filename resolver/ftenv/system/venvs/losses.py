"""What installing a lock would take out of an environment."""

from collections.abc import Sequence

from ftenv.core.pin import Pin
from ftenv.core.urls import comparable
from ftenv.system.venvs.venv import Installed

_SEEDS = ("pip", "setuptools", "wheel")  # which venv and virtualenv put in by themselves


def unlocked(installed: Sequence[Installed], pins: Sequence[Pin]) -> list[Installed]:
    names = {pin.name for pin in pins}
    others = [each for each in installed if each.name not in names and each.name not in _SEEDS]
    return [each for each in others if not _is_from_a_pin(each, pins)]


def displaced(installed: Sequence[Installed], pins: Sequence[Pin]) -> list[Installed]:
    """The user's own copies of locked packages: a fork, an editable checkout, a wheel that they built."""
    names = {pin.name for pin in pins}
    return [each for each in installed if each.name in names and each.origin and not _is_from_a_pin(each, pins)]


def _is_from_a_pin(package: Installed, pins: Sequence[Pin]) -> bool:
    origin = package.origin
    if origin is None:
        return False
    place = comparable(origin.url)
    return any(pin.url and comparable(pin.url) == place and pin.editable == origin.editable for pin in pins)
