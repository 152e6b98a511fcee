"""Running the readers over a text."""

import re
from dataclasses import replace

from packaging.version import Version

from ftenv.errors import InputError
from ftenv.inputs import parse_pin, read_pins
from ftenv.knowledge import Knowledge
from ftenv.reports._banners import read_banners
from ftenv.reports._conda import read_conda
from ftenv.reports._fields import read_fields
from ftenv.reports._installers import read_installers
from ftenv.reports._json import read_json
from ftenv.reports._launch import read_launch
from ftenv.reports._lists import read_lists
from ftenv.reports._mentions import TYPED, read_mentions
from ftenv.reports._pasted import Pasted
from ftenv.reports._settle import settle
from ftenv.reports._sheet import VERSION, Sheet
from ftenv.reports._smi import read_smi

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


def read_report(text: str, knowledge: Knowledge) -> Pasted:
    """Whatever `text` says of an environment. Any text will do."""
    return settle(_read(text, knowledge))


def read_required_report(text: str, origin: str, knowledge: Knowledge) -> Pasted:
    """Raises InputError if `text` describes no environment, or contradicts itself."""
    sheet = _read(text, knowledge)
    pasted = settle(sheet)
    is_empty = not (any(pasted.packages.values()) or pasted.repeated or pasted.target.gpus or pasted.target.driver)
    if (is_empty and not pasted.doubts) or (_PLAIN.issuperset(pasted.formats) and _has_pins(text)):
        # What is given as a plain list is taken at its word, line by line, where a log's lines are not.
        pasted = _with_pins(pasted, read_pins(text, origin, knowledge.covered), knowledge)
    elif sheet.faults:
        raise InputError(f"{origin}, {sheet.faults[0]}")
    elif is_empty:
        raise InputError(f"{origin}: cannot use {pasted.doubts[0].subject}: {pasted.doubts[0].reason}")
    for name, versions in pasted.repeated.items():
        if len(versions) > MAX_REPEATS:
            raise InputError(f"{origin} lists {name} at more than the limit of {MAX_REPEATS} versions")
    return replace(pasted, doubts=tuple(each for each in pasted.doubts if each.subject not in pasted.repeated))


def _with_pins(pasted: Pasted, pins: dict[str, list[Version]], knowledge: Knowledge) -> Pasted:
    repeated = {name: versions for name, versions in pins.items() if len(versions) > 1 and name in knowledge.covered}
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


def _read(text: str, knowledge: Knowledge) -> Sheet:
    sheet = Sheet(text, knowledge)
    for reader in _READERS:
        reader(sheet)
    return sheet
