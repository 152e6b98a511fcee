"""Runs the reader of each format over a text."""

import re
from dataclasses import replace

from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.database.database import Database
from ftenv.readers.reports.amd import read_amd, read_unnamed_amd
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
    read_amd,
    read_smi,
    read_installers,
    read_conda,
    read_launch,
    read_fields,
    read_lists,
    read_banners,
    read_mentions,
    read_unnamed_amd,
)
MAX_REPEATS = 8
_PLAIN_FORMATS = frozenset({"pip freeze", "pip list", TYPED})


def read_report(text: str, database: Database) -> Pasted:
    """Return whatever `text` says of an environment. Any text will do."""
    return settle(_run_readers(text, database))


def read_required_report(text: str, origin: str, database: Database) -> Pasted:
    """Return the environment that `text` describes.

    Raises InputError, naming `origin`, if it describes none or contradicts itself.
    """
    sheet = _run_readers(text, database)
    pasted = settle(sheet)
    is_empty = _is_empty(pasted)
    is_unrecognized = is_empty and not pasted.doubts
    if is_unrecognized or _is_a_plain_list(pasted, text):
        # What is given as a plain list is taken at its word, line by line, where a log's lines are not.
        pins = read_pins(text, origin, database.covered)
        pasted = _with_pins(pasted, pins, database)
    elif sheet.faults:
        raise InputError(f"{origin}, {sheet.faults[0]}")
    elif is_empty:
        doubt = pasted.doubts[0]
        raise InputError(f"{origin}: cannot use {doubt.subject}: {doubt.reason}")

    for name, versions in pasted.repeated.items():
        if len(versions) > MAX_REPEATS:
            raise InputError(f"{origin} lists {name} at more than the limit of {MAX_REPEATS} versions")
    # Each version of a repeated package is judged, so there is no doubt about it to tell.
    doubts = tuple(doubt for doubt in pasted.doubts if doubt.subject not in pasted.repeated)
    return replace(pasted, doubts=doubts)


def _run_readers(text: str, database: Database) -> Sheet:
    sheet = Sheet(text, database)
    for reader in _READERS:
        reader(sheet)
    return sheet


def _is_empty(pasted: Pasted) -> bool:
    has_versions = any(pasted.packages.values()) or pasted.repeated
    has_machine = pasted.target.gpus or pasted.target.driver
    return not has_versions and not has_machine


def _is_a_plain_list(pasted: Pasted, text: str) -> bool:
    """Return whether the text has a pinned version, and no tool's report other than a list of packages."""
    if not _PLAIN_FORMATS.issuperset(pasted.formats):
        return False
    for line in text.splitlines():
        listed = parse_pin(line)
        if listed and re.fullmatch(VERSION, listed.spelled or ""):
            return True
    return False


def _with_pins(pasted: Pasted, pins: dict[str, list[Version]], database: Database) -> Pasted:
    """Return `pasted` with `pins` in place of what the readers made of those packages."""
    packages: dict[str, Version | None] = {}
    repeated = {}
    for name in sorted({*pins, *pasted.packages}):
        versions = pins.get(name, [])
        if len(versions) > 1 and name in database.covered:
            repeated[name] = versions
            packages[name] = None
        elif versions:
            packages[name] = versions[-1]
        else:
            packages[name] = pasted.packages.get(name)
    doubts = tuple(doubt for doubt in pasted.doubts if doubt.subject not in pins)
    return replace(pasted, packages=packages, doubts=doubts, repeated=repeated)
