"""`ftenv doctor --json`, and pip's and uv's `list --format json`."""

import json
import re
from itertools import islice
from typing import Any, TypeVar

import msgspec

from ftenv.core.environment import Host
from ftenv.core.finding import NotChecked
from ftenv.core.record import Record, from_data
from ftenv.core.target import Gpu, Target
from ftenv.readers.reports.sheet import Claim, Fact, Sheet, Trust

R = TypeVar("R", bound=Record)

MAX_DOCUMENTS = 8
_START = re.compile(r'\{\s?"environment": ?\{|\[\s?\{\s?"name": ?"[^"\n]{1,100}",\s?"version"')
_FACTS: tuple[Fact, ...] = ("python", "driver", "driver_cuda", "arch", "glibc")


def read_json(sheet: Sheet) -> None:
    numbers, text = list(sheet.lines), "\n".join(sheet.lines.values())
    for start in islice(_START.finditer(text), MAX_DOCUMENTS):
        first = text.count("\n", 0, start.start())
        form, read = ("ftenv", _ftenv) if start[0].startswith("{") else ("pip list --format json", _pip_list)
        try:
            # Only ftenv's first member is decoded, so that the rest may be cut off.
            data, end = json.JSONDecoder().raw_decode(text, start.end() - 1 if form == "ftenv" else start.start())
            read(data, sheet, numbers[first])
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            reason = error.msg if isinstance(error, json.JSONDecodeError) else str(error)
            sheet.doubts.append(NotChecked(f"the JSON at line {numbers[first]}", reason))
            continue
        for number in numbers[first : text.count("\n", 0, end) + 1]:
            sheet.take(number, form)


def _pip_list(data: object, sheet: Sheet, number: int) -> None:
    for row in from_data(data, list[dict[str, Any]]):
        sheet.package(from_data(row.get("name"), str), from_data(row.get("version"), str), Trust.LISTED, number)


def _ftenv(data: dict[str, Any], sheet: Sheet, number: int) -> None:
    packages = from_data(data.get("packages") or {}, dict[str, str | None])
    features = from_data(data.get("features") or [], set[str])
    target = _record({**data, "gpus": None}, Target)
    gpus = tuple(_record(gpu, Gpu) for gpu in from_data(data.get("gpus") or [], list[Any]))
    sheet.host = _record(data["host"], Host) if data.get("host") is not None else None
    for name, version in packages.items():
        sheet.package(name, version, Trust.RUNNING, number)
    for fact in _FACTS:
        if value := getattr(target, fact):
            sheet.fact(fact, str(value), Trust.RUNNING, number)
    if data.get("gpus") is not None:
        sheet.machines.append(Claim(gpus, Trust.RUNNING, number))
    sheet.features |= features


def _record(data: object, schema: type[R]) -> R:
    """Fields that a later ftenv has added are passed over."""
    fields = from_data(data, dict[str, Any])
    return from_data({name: fields[name] for name in schema.__struct_fields__ if name in fields}, schema)
