"""Failures that end a command with one message and an exit status."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ftenv.core.finding import Finding


class FtenvError(Exception):
    """The work could not be done. `findings` say why, where the evaluator knows."""

    exit_status = 1

    def __init__(self, message: str, findings: Sequence[Finding] = ()) -> None:
        super().__init__(message)
        self.findings = tuple(findings)


class NoSolutionError(FtenvError):
    """No set of versions satisfies the request."""


class InputError(FtenvError):
    """A flag or a file is wrong."""

    exit_status = 2


class UnreachableError(FtenvError):
    """Something needed, such as the package index, did not answer."""

    exit_status = 3


class InterruptError(FtenvError):
    """Ctrl-C."""

    exit_status = 130


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence offering the names closest to `word`, with a leading space; empty if none is close."""
    import difflib

    names = {name.lower(): name for name in known}
    close = [name for name in names if word and word.lower() in name][:4]
    close += difflib.get_close_matches(word.lower(), names, n=4, cutoff=0.5)
    shown = [names[name] for name in dict.fromkeys(close)][:5]
    return f" Did you mean {', '.join(shown)}?" if shown else ""
