"""The errors in a trial's output, and their short form for `reproductions.toml`."""

import re

from ftenv.commands.trial import TIMEOUT, TrialOutcome
from ftenv.core.secrets.text import scrub

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_RANK_PREFIX = re.compile(r"^\[rank\d+\]: ", re.MULTILINE)
_EXCEPTION = re.compile(r"^(?:\w+\.)*\w*(?:Error|Exception)\b.*(?:\n(?!Traceback|\s).+)*", re.MULTILINE)
_PATH_OR_URL = re.compile(r"(?<![\w.>])(?:\w+:/)?/[^\s'\")`]+")
_LONGEST = 200


def exceptions_in(outcome: TrialOutcome) -> list[str]:
    """Return each exception's message. A warning, or a source line that a traceback quotes, is not one."""
    if outcome.timed_out:
        return [f"TimeoutError: no result within {TIMEOUT} s"]
    output = _COLOUR.sub("", outcome.output)
    output = _RANK_PREFIX.sub("", output)
    return _EXCEPTION.findall(output)


def first_error(outcome: TrialOutcome) -> str:
    """Return the first exception of a run that failed, in its short form."""
    exceptions = exceptions_in(outcome)
    if not exceptions:
        return "it failed without an error message"
    return shorten(exceptions[0])


def shorten(text: str) -> str:
    """Return one short line, without this machine's paths or any index's address."""
    without_paths = _PATH_OR_URL.sub("…", scrub(text))
    one_line = " ".join(without_paths.split())
    return one_line[:_LONGEST]
