"""The trials of a search so far, kept on disk so that it can go on after an interruption."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress

import msgspec

from ftenv.core.errors import InputError
from ftenv.core.folders import cache_folder
from ftenv.core.pin import Pin
from ftenv.core.record import Record, from_data, to_data
from ftenv.core.reporter import Reporter
from ftenv.core.secrets.text import scrub_data
from ftenv.core.writing import write_together
from ftenv.judge.bisection.search import TrialVerdict
from ftenv.judge.planner.lessons import Needs


class Observation(Record, frozen=True):
    """What became of one stack."""

    verdict: TrialVerdict
    detail: str = ""
    """One line."""
    output: str = ""
    """The last lines that a command printed."""
    number: float | None = None
    """The number that it printed, if that is finite."""
    failures: dict[str, str] = {}  # noqa: RUF012
    """Why each scenario of the smoke train failed."""
    flaws: tuple[str, ...] = ()
    passed: tuple[str, ...] = ()


class JournalEntry(Record, frozen=True):
    observation: Observation
    seconds: float
    needs: dict[str, Needs] = {}  # noqa: RUF012
    """What each installed package requires."""
    filled: tuple[Pin, ...] = ()
    """The releases that were installed beside or in place of the stack's own, since its packages required them."""


class Journal:
    """Its file and its entries are named by digests, so it holds neither the command nor any URL."""

    def __init__(self, inputs: object, reporter: Reporter) -> None:
        self._path = cache_folder() / "bisect" / f"{_digest(inputs)}.json"
        self._reporter = reporter
        self._is_writable = True
        self._entries: dict[str, JournalEntry] = {}
        with suppress(OSError, ValueError, msgspec.ValidationError):  # what cannot be read is tried again
            self._entries = from_data(json.loads(self._path.read_bytes()), dict[str, JournalEntry])

    def __len__(self) -> int:
        return len(self._entries)

    def entry_for(self, pins: Iterable[Pin]) -> JournalEntry | None:
        return self._entries.get(stack_key(pins))

    def add(self, pins: Iterable[Pin], entry: JournalEntry) -> None:
        self._entries[stack_key(pins)] = entry
        if not self._is_writable:
            return
        try:
            write_together({self._path: json.dumps(scrub_data(to_data(self._entries)))})
        except InputError as error:
            self._is_writable = False
            self._reporter.progress(f"This search cannot be resumed if it is interrupted: {error}")

    def forget(self) -> None:
        self._entries.clear()
        with suppress(OSError):
            self._path.unlink()


def stack_key(pins: Iterable[Pin]) -> str:
    return _digest(sorted(pin.requirement for pin in pins))


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(to_data(value)).encode()).hexdigest()[:32]
