"""Reads lists of installed versions: pip freeze, pip list, or a requirements lock."""

import re
from collections.abc import Collection
from urllib.parse import unquote

from msgspec import Struct
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ftenv.core.errors import InputError
from ftenv.core.versions import distinct

_MAX_LINE = 2000
_QUOTING = " \t>`|\"'"  # what forums and Markdown put around a pasted line
_BULLET = re.compile(r"^[-*] ")

_NAME = r"(?P<name>[A-Za-z0-9][\w.-]{0,99})(?:\[[\w, .-]{0,200}\])?"
_PIN = re.compile(rf"{_NAME}(?:\s*={{1,3}}\s*|[\s|]+(?=v?\d))(?P<version>[^\s;#,=|`\"'\\]*)")
_UNPINNED = re.compile(rf"{_NAME}\s*(?:[<>~!;#@]|$)")
_EGG = re.compile(r"#egg=(?P<name>[\w.-]{1,100})")
_WHEEL = re.compile(r"/[\w.]+-(?P<version>[^-/]+)-[^/]+\.whl")


class Listed(Struct, frozen=True):
    """A line that starts like an entry of such a list."""

    name: str
    spelled: str | None
    """The version as written, if the line gives one."""
    text: str
    """The line without its quoting."""

    def version(self) -> Version | None:
        """Return the exact version, or None if the line gives none. Raises InvalidVersion if it is unreadable."""
        if self.spelled is None or self.spelled.endswith(".*"):
            return None
        return Version(self.spelled)


def parse_pin(raw: str) -> Listed | None:
    """Return the package that a line names, or None if the line does not start like an entry."""
    line = raw[:_MAX_LINE].strip().strip(_QUOTING)
    line = _BULLET.sub("", line).strip(_QUOTING)
    if pin := _PIN.match(line):
        return Listed(name=canonicalize_name(pin["name"]), spelled=pin["version"], text=line)
    if unpinned := _UNPINNED.match(line) or _EGG.search(line):
        return Listed(name=canonicalize_name(unpinned["name"]), spelled=_wheel_version(line), text=line)
    return None


def _wheel_version(line: str) -> str | None:
    """Return the version in the file's name, for a line such as `torch @ https://host/torch-2.4.0-….whl`."""
    if "@" not in line:
        return None
    wheel = _WHEEL.search(line)
    return unquote(wheel["version"]) if wheel else None


def read_pins(text: str, origin: str, covered: Collection[str]) -> dict[str, list[Version]]:
    """Return the versions that each package is listed with, by normalized name: usually one, and perhaps none.

    Other lines are passed over, except that a `covered` package with an unreadable version is an error: guessing
    there could change the verdict.
    """
    packages: dict[str, list[Version]] = {}
    for number, raw in enumerate(text.splitlines(), start=1):
        listed = parse_pin(raw)
        if listed is None:
            continue
        name = listed.name
        try:
            version = listed.version()
        except InvalidVersion:
            if name in covered:
                raise InputError(f"{origin}, line {number}: {listed.spelled!r} is not a version of {name}") from None
            continue
        if version:
            packages.setdefault(name, []).append(version)
        elif name in covered or "@" in listed.text:
            packages.setdefault(name, [])
    if not any(packages.values()):
        raise InputError(f"{origin} has no pinned versions; give the output of `pip freeze` or `pip list`")
    return {name: distinct(packages[name]) for name in sorted(packages)}
