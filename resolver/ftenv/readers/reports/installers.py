"""What pip and uv print as they install, and `pip show`."""

import re

from ftenv.readers.reports.sheet import VERSION, Sheet, Trust, package_name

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


def read_installers(sheet: Sheet) -> None:
    """Installs follow one another, so a package's last one stands."""
    events = [*_pip(sheet), *_uv(sheet)]
    latest = {package_name(name): (version, number) for number, name, version in sorted(events)}
    for name, (version, number) in latest.items():
        if version:
            sheet.package(name, version, Trust.INDIRECT, number)
    for number, found in sheet.matches(_SHOWN):
        following = sheet.lines.get(number + 1) or sheet.lines.get(number + 2, "")
        if shown := re.fullmatch(r"Version: (\S+)", following):
            sheet.package(found["name"], shown[1], Trust.LISTED, number)
            sheet.take(number, "pip show")


def _pip(sheet: Sheet) -> list[tuple[int, str, str]]:
    events = []
    for number, found in sheet.matches(_INSTALLED):
        parts = (word.rpartition("-") for word in found.string[found.end() :].split())
        events += [(number, name, version) for name, _, version in parts if re.fullmatch(_NAME, name)]
        sheet.take(number, "pip install")
    for number, found in sheet.matches(_PRESENT):
        events.append((number, found["name"], found["version"]))
        sheet.take(number, "pip install")
    for number, found in sheet.matches(_CLASH):
        events.append((number, found["owner"], found["own"]))
        events += [(number, found["name"], found["version"])] if found["name"] else []
        sheet.take(number, "pip install")
    return events


def _uv(sheet: Sheet) -> list[tuple[int, str, str]]:
    """A removal, which has an empty version here, looks like a bullet unless it follows uv's summary."""
    events, last = [], None
    for number, found in sheet.matches(_UV):
        if found["start"] or last == number - 1 or found["sign"] != "-":
            last = number
            if found["name"]:
                events.append((number, found["name"], "" if found["sign"] == "-" else found["version"]))
                sheet.take(number, "uv pip install")
    return events
