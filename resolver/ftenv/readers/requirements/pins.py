"""Lists of installed versions: pip freeze, pip list, a requirements lock."""

import re
from collections.abc import Collection
from urllib.parse import unquote

from msgspec import Struct
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ftenv.core.errors import InputError
from ftenv.core.versions import distinct

_NAME = r"(?P<name>[A-Za-z0-9][\w.-]{0,99})(?:\[[\w, .-]{0,200}\])?"
_QUOTING = " \t>`|\"'"  # what forums and Markdown put around a pasted line
_PIN = re.compile(rf"{_NAME}(?:\s*={{1,3}}\s*|[\s|]+(?=v?\d))(?P<version>[^\s;#,=|`\"'\\]*)")
_UNPINNED = re.compile(rf"{_NAME}\s*(?:[<>~!;#@]|$)")
_EGG = re.compile(r"#egg=(?P<name>[\w.-]{1,100})")


class Listed(Struct, frozen=True):
    """A line that starts like an entry of such a list."""

    name: str
    spelled: str | None
    """The version as written, if the line gives one."""
    text: str
    """The line without its quoting."""

    def version(self) -> Version | None:
        """Raises InvalidVersion."""
        return None if self.spelled is None or self.spelled.endswith(".*") else Version(self.spelled)


def parse_pin(raw: str) -> Listed | None:
    line = re.sub(r"^[-*] ", "", raw[:2000].strip().strip(_QUOTING)).strip(_QUOTING)
    pin = _PIN.match(line)
    found = pin or _UNPINNED.match(line) or _EGG.search(line)
    if found is None:
        return None
    wheel = re.search(r"/[\w.]+-([^-/]+)-[^/]+\.whl", line) if not pin and "@" in line else None
    return Listed(canonicalize_name(found["name"]), pin["version"] if pin else wheel and unquote(wheel[1]), line)


def read_pins(text: str, origin: str, covered: Collection[str]) -> dict[str, list[Version]]:
    """The versions that each package is listed with, by normalized name: usually one, and perhaps none.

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
