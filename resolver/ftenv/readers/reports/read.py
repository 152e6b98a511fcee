"""Running the readers over a text."""

import re
from dataclasses import replace

from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.database.database import Database
from ftenv.readers.reports.banners import read_banners
from ftenv.readers.reports.conda import read_conda
from ftenv.readers.reports.fields import read_fields
from ftenv.readers.reports.installers import read_installers
from ftenv.readers.reports.json_lists import read_json
from ftenv.readers.reports.launch import read_launch
from ftenv.readers.reports.lists import read_lists
from ftenv.readers.reports.mentions import TYPED, read_mentions
from ftenv.readers.reports.pasted import Pasted
from ftenv.readers.reports.settle import settle
from ftenv.readers.reports.sheet import VERSION, Sheet
from ftenv.readers.reports.smi import read_smi
from ftenv.readers.requirements.pins import parse_pin, read_pins

# The most particular first.
_READERS = (
    read_json,
    read_smi,
    read_installers,
    read_conda,
    read_launch,
    read_fields,
    read_lists,
    read_banners,
    read_mentions,
)
MAX_REPEATS = 8
_PLAIN = frozenset({"pip freeze", "pip list", TYPED})


def read_report(text: str, database: Database) -> Pasted:
    """Whatever `text` says of an environment. Any text will do."""
    return settle(_read(text, database))


def read_required_report(text: str, origin: str, database: Database) -> Pasted:
    """Raises InputError if `text` describes no environment, or contradicts itself."""
    sheet = _read(text, database)
    pasted = settle(sheet)
    is_empty = not (any(pasted.packages.values()) or pasted.repeated or pasted.target.gpus or pasted.target.driver)
    if (is_empty and not pasted.doubts) or (_PLAIN.issuperset(pasted.formats) and _has_pins(text)):
        # What is given as a plain list is taken at its word, line by line, where a log's lines are not.
        pasted = _with_pins(pasted, read_pins(text, origin, database.covered), database)
    elif sheet.faults:
        raise InputError(f"{origin}, {sheet.faults[0]}")
    elif is_empty:
        raise InputError(f"{origin}: cannot use {pasted.doubts[0].subject}: {pasted.doubts[0].reason}")
    for name, versions in pasted.repeated.items():
        if len(versions) > MAX_REPEATS:
            raise InputError(f"{origin} lists {name} at more than the limit of {MAX_REPEATS} versions")
    return replace(pasted, doubts=tuple(each for each in pasted.doubts if each.subject not in pasted.repeated))


def _with_pins(pasted: Pasted, pins: dict[str, list[Version]], database: Database) -> Pasted:
    repeated = {name: versions for name, versions in pins.items() if len(versions) > 1 and name in database.covered}
    stated = {name: versions[-1] for name, versions in pins.items() if versions}
    packages = {name: stated.get(name) or pasted.packages.get(name) for name in sorted({*pins, *pasted.packages})}
    return replace(
        pasted,
        packages=packages | dict.fromkeys(repeated),
        doubts=tuple(each for each in pasted.doubts if each.subject not in pins),
        repeated=repeated,
    )


def _has_pins(text: str) -> bool:
    return any(listed and re.fullmatch(VERSION, listed.spelled or "") for listed in map(parse_pin, text.splitlines()))


def _read(text: str, database: Database) -> Sheet:
    sheet = Sheet(text, database)
    for reader in _READERS:
        reader(sheet)
    return sheet
