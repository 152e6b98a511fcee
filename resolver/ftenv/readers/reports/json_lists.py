"""Reads `ftenv doctor --json`, and pip's and uv's `list --format json`."""

import json
import re
from itertools import islice
from typing import Any, TypeVar

import msgspec

from ftenv.core.environment import Host
from ftenv.core.finding import NotChecked
from ftenv.core.record import Record, from_data
from ftenv.core.target import Gpu, Target
from ftenv.readers.reports.sheet import Fact, Sheet, Trust

R = TypeVar("R", bound=Record)

MAX_DOCUMENTS = 8
_START = re.compile(r'\{\s?"environment": ?\{|\[\s?\{\s?"name": ?"[^"\n]{1,100}",\s?"version"')
_FACTS: tuple[Fact, ...] = ("python", "driver", "driver_cuda", "arch", "glibc")


def read_json(sheet: Sheet) -> None:
    """Claim what each JSON document in the text holds. One that cannot be read becomes a doubt."""
    numbers = list(sheet.lines)
    text = "\n".join(sheet.lines.values())
    for start in islice(_START.finditer(text), MAX_DOCUMENTS):
        first = text.count("\n", 0, start.start())
        try:
            format_name, end = _read_document(start, sheet, numbers[first])
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            reason = error.msg if isinstance(error, json.JSONDecodeError) else str(error)
            sheet.doubts.append(NotChecked(f"the JSON at line {numbers[first]}", reason))
            continue
        last = text.count("\n", 0, end)
        for number in numbers[first : last + 1]:
            sheet.take(number, format_name)


def _read_document(start: re.Match[str], sheet: Sheet, number: int) -> tuple[str, int]:
    """Read the document that begins at `start`. Return its format, and the offset at which reading ended."""
    decoder = json.JSONDecoder()
    if start[0].startswith("["):
        rows, end = decoder.raw_decode(start.string, start.start())
        _add_pip_list(rows, sheet, number)
        return "pip list --format json", end
    # Only ftenv's first member is decoded, so that the rest may be cut off.
    environment, end = decoder.raw_decode(start.string, start.end() - 1)
    _add_environment(environment, sheet, number)
    return "ftenv", end


def _add_pip_list(rows: object, sheet: Sheet, number: int) -> None:
    for row in from_data(rows, list[dict[str, Any]]):
        name = from_data(row.get("name"), str)
        version = from_data(row.get("version"), str)
        sheet.add_package(name, version, Trust.LISTED, number)


def _add_environment(environment: dict[str, Any], sheet: Sheet, number: int) -> None:
    """Claim the `environment` of ftenv's own JSON. All of it is validated before any of it is claimed."""
    packages = from_data(environment.get("packages") or {}, dict[str, str | None])
    features = from_data(environment.get("features") or [], set[str])
    target = _known_fields({**environment, "gpus": None}, Target)
    gpu_entries = from_data(environment.get("gpus") or [], list[Any])
    gpus = [_known_fields(entry, Gpu) for entry in gpu_entries]
    host = environment.get("host")
    sheet.host = None if host is None else _known_fields(host, Host)

    for name, version in packages.items():
        sheet.add_package(name, version, Trust.RUNNING, number)
    for fact in _FACTS:
        if value := getattr(target, fact):
            sheet.add_fact(fact, str(value), Trust.RUNNING, number)
    if environment.get("gpus") is not None:
        sheet.add_machine(gpus, Trust.RUNNING, number)
    sheet.features |= features


def _known_fields(data: object, schema: type[R]) -> R:
    """Return `data` as a record. Fields that a later ftenv has added are passed over."""
    fields = from_data(data, dict[str, Any])
    known = {name: fields[name] for name in schema.__struct_fields__ if name in fields}
    return from_data(known, schema)
