"""A failure of the user's own command, as the fault of a draft rule."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from ftenv.core.secrets.shapes import REMOVED
from ftenv.core.secrets.text import scrub
from ftenv.judge.bisection.number import WatchedNumber
from ftenv.judge.drafts.draft import Fault
from ftenv.judge.drafts.signature import is_exception, pattern_for, summary_of

_RUN = """\
import re
import subprocess

command = {command!r}
folder = {folder!r}
ran = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
output = ran.stdout.decode(errors="replace")
print(output)
assert ran.returncode == 0, f"the command ended with status {{ran.returncode}}"
"""
_COMPARE = """
number = float(re.findall({pattern!r}, output)[-1])
assert abs(number - {expected!r}) <= {distance!r}, f"the number is {{number}}"
"""


def command_fault(command: Sequence[str], folder: Path, message: str) -> Fault:
    """Return the fault of a command that fails. `message` is its error."""
    signatures = (pattern_for(message),) if is_exception(message) else ()
    return Fault(
        slug="fails",
        what="the command fails",
        message=summary_of(message),
        effect="crash",
        code=_run_code(command, folder).replace("import re\n", "", 1),
        fails_with=signatures[0] if signatures else "the command ended with status|TimeoutError: no result",
        signatures=signatures,
    )


def number_fault(command: Sequence[str], folder: Path, message: str, watched: WatchedNumber, expected: float) -> Fault:
    """Return the fault of a command that ends well, and prints another number than `expected`."""
    compare = _COMPARE.format(pattern=watched.pattern, expected=expected, distance=watched.allowed_distance(expected))
    return Fault(
        slug="changes the result",
        what="the command's result changes",
        message=summary_of(message),
        effect="wrong-result",
        code=_run_code(command, folder) + compare,
        fails_with="AssertionError: the number is",
    )


def _run_code(command: Sequence[str], folder: Path) -> str:
    return _RUN.format(command=_without_secrets(command), folder=scrub(str(folder)))


def _without_secrets(command: Sequence[str]) -> list[str]:
    """A word may be a secret by the one before it, as in --token WORD."""
    words = []
    for index, word in enumerate(command):
        before = scrub(shlex.join(command[:index]))
        is_harmless = scrub(shlex.join(command[: index + 1])) == f"{before} {shlex.quote(word)}".lstrip()
        if scrub(word) == word and not is_harmless:
            word = REMOVED
        words.append(scrub(word))
    return words
