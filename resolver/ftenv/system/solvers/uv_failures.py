"""From uv's messages to ftenv's errors. uv has no structured form for a failure, so these are patterns."""

import re

from packaging.version import Version

from ftenv.core.errors import FtenvError, InputError, UnreachableError
from ftenv.core.pin import Pin
from ftenv.core.secrets.text import scrub
from ftenv.core.solving import ConflictError

_ERROR_START = re.compile(r"^error: ", re.MULTILINE)
_UNREACHABLE = re.compile(
    r"Failed to (fetch|read `--find-links` URL)|Request failed after|error sending request|network was disabled"
    r"|could not be queried|\b40[13] (Unauthorized|Forbidden)|Git operation failed|HTTP status (client|server) error"
    r"|error reading a body from connection"
)
_BAD_INPUT = re.compile(r"Failed to parse|Couldn't parse|invalid value|Requirements contain conflicting URLs")
_FAILED_BUILD = re.compile(r"Failed to build `([\w.-]+)==([\w.]+)`")
_SETUP_PY_TRACEBACK = re.compile(r"^( *)Traceback \(most recent call last\):\n(\1 .*\n)+", re.MULTILINE)


def error_from(messages: str) -> FtenvError:
    """Return the error to raise for a uv command that failed and printed `messages`."""
    if start := _ERROR_START.search(messages):
        messages = messages[start.end() :]
    text = scrub(messages.strip())

    if _UNREACHABLE.search(text) and "build backend" not in text:
        return UnreachableError(f"the package index cannot be reached. uv says: {text}")
    if text.startswith("No solution found"):
        cause = re.sub(r"\A.*\n\s*cause: ", "", text)
        return ConflictError(re.sub(r"\n +", " ", cause))
    if _BAD_INPUT.match(text):
        return InputError(f"uv says: {text}")
    return FtenvError(f"uv failed: {_SETUP_PY_TRACEBACK.sub('', text)}")


def failed_build(error: FtenvError, names: list[str]) -> Pin | None:
    """Return the release that uv could not build, if `error` names one of these packages."""
    for name, version in _FAILED_BUILD.findall(str(error)):
        if name in names:
            return Pin(name, Version(version))
    return None
