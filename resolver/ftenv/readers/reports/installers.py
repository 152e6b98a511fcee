"""Reads what pip and uv print as they install, and `pip show`."""

import re
from typing import NamedTuple

from ftenv.readers.reports.sheet import VERSION, Sheet, Trust

_NAME = r"[A-Za-z0-9][\w.-]{0,99}"
_INSTALLED = re.compile(r".{0,100}?Successfully installed ")
_PRESENT = re.compile(rf".{{0,100}}?Requirement already satisfied: (?P<name>{_NAME}).* \((?P<version>{VERSION})\)$")
_CLASH = re.compile(
    rf"(?:ERROR: )?(?P<owner>{_NAME}) (?P<own>{VERSION}) (?:requires|has requirement) .*?, "
    rf"(?:but you have (?P<name>{_NAME}) (?P<version>{VERSION})|which is not installed)"
)
_UV = re.compile(
    rf"(?P<start>(?:Uni|I)nstalled [0-9]+ packages? in )|(?P<sign>[-+~]) (?P<name>{_NAME})==(?P<version>\S+)"
)
_SHOWN = re.compile(rf"Name: (?P<name>{_NAME})$")


class _Event(NamedTuple):
    """What one line of an installer's output says of one package."""

    number: int
    name: str
    version: str
    """Empty if the package was removed."""


def read_installers(sheet: Sheet) -> None:
    """Claim the packages that installers name. Installs follow one another, so a package's last one stands."""
    events = [*_pip_events(sheet), *_uv_events(sheet)]
    latest = {sheet.package_name(event.name): event for event in sorted(events)}
    for name, event in latest.items():
        if event.version:
            sheet.add_package(name, event.version, Trust.INDIRECT, event.number)
    _read_pip_show(sheet)


def _read_pip_show(sheet: Sheet) -> None:
    for number, found in sheet.matches(_SHOWN):
        if version := re.fullmatch(r"Version: (\S+)", sheet.line_after(number)):
            sheet.add_package(found["name"], version[1], Trust.LISTED, number)
            sheet.take(number, "pip show")


def _pip_events(sheet: Sheet) -> list[_Event]:
    events = []
    for number, found in sheet.matches(_INSTALLED):
        rest_of_line = found.string[found.end() :]
        for word in rest_of_line.split():
            name, _, version = word.rpartition("-")
            if re.fullmatch(_NAME, name):
                events.append(_Event(number, name, version))
        sheet.take(number, "pip install")
    for number, found in sheet.matches(_PRESENT):
        events.append(_Event(number, found["name"], found["version"]))
        sheet.take(number, "pip install")
    for number, found in sheet.matches(_CLASH):
        events.append(_Event(number, found["owner"], found["own"]))
        if found["name"]:
            events.append(_Event(number, found["name"], found["version"]))
        sheet.take(number, "pip install")
    return events


def _uv_events(sheet: Sheet) -> list[_Event]:
    events = []
    last_line = None
    for number, found in sheet.matches(_UV):
        is_removal = found["sign"] == "-"
        if is_removal and last_line != number - 1:
            continue  # a removal looks like a bullet unless it follows uv's summary
        last_line = number
        if found["name"]:
            version = "" if is_removal else found["version"]
            events.append(_Event(number, found["name"], version))
            sheet.take(number, "uv pip install")
    return events
