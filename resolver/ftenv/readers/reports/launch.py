"""The accelerate config that the `env` commands print."""

import ast
import re
import warnings

from ftenv.readers.reports.sheet import Sheet

_ENTRY = re.compile(
    r"(?:[-*•] )?(?P<key>distributed_type|mixed_precision|num_processes|deepspeed_config|fsdp_config): (?P<value>.+)"
)
_START = re.compile(r"(?:[-*•] )?`?Accelerate`? (?:default )?config(?: passed)?:")
_NOT_LAUNCHED = re.compile(r"(?i)(?:[-*•] )?Using distributed or parallel set-up in script\?: ?(?:no|none|false)\b")
_MAX_LINES = 40


def read_launch(sheet: Sheet) -> None:
    """Only the first is read: the features of two configs are not those of one run."""
    start = next((number for number, _ in sheet.matches(_START)), None)
    if start is None or any(sheet.matches(_NOT_LAUNCHED)):
        return
    entries = [found for number, found in sheet.matches(_ENTRY) if start < number <= start + _MAX_LINES]
    config = {found["key"]: _value(found["value"]) for found in reversed(entries)}
    if "distributed_type" in config:
        from ftenv.core.run.features import launch_features

        sheet.features |= launch_features(config)


def _value(text: str) -> object:
    """Sections are printed as Python dicts, whose quotes a forum may have curled."""
    if not text.startswith("{"):
        return text.removeprefix("DistributedType.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(re.sub("[\u2018\u2019]", "'", text))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return text
