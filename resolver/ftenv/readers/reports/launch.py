"""Reads the accelerate config that the `env` commands print."""

import re

from ftenv.readers.python_source import read_literal
from ftenv.readers.reports.sheet import Sheet

_ENTRY = re.compile(
    r"(?:[-*•] )?(?P<key>distributed_type|mixed_precision|num_processes|deepspeed_config|fsdp_config): (?P<value>.+)"
)
_START = re.compile(r"(?:[-*•] )?`?Accelerate`? (?:default )?config(?: passed)?:")
_NOT_LAUNCHED = re.compile(r"(?i)(?:[-*•] )?Using distributed or parallel set-up in script\?: ?(?:no|none|false)\b")
_MAX_LINES = 40


def read_launch(sheet: Sheet) -> None:
    """Claim the features of the first config. Those of two configs would not be those of one run."""
    starts = [number for number, _ in sheet.matches(_START)]
    if not starts or any(sheet.matches(_NOT_LAUNCHED)):
        return
    start = starts[0]
    config: dict[str, object] = {}
    for number, found in sheet.matches(_ENTRY):
        is_inside = start < number <= start + _MAX_LINES
        if is_inside and found["key"] not in config:
            config[found["key"]] = _parse_value(found["value"])
    if "distributed_type" in config:
        # Imported here, since few reports have a config.
        from ftenv.core.run.features import launch_features

        sheet.features |= launch_features(config)


def _parse_value(text: str) -> object:
    """Return an entry's value. A section is printed as a Python dict, whose quotes a forum may have curled."""
    if not text.startswith("{"):
        return text.removeprefix("DistributedType.")
    straightened = re.sub("[\u2018\u2019]", "'", text)
    try:
        return read_literal(straightened)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return text
