"""The lines of a text, and the claims that the readers find in them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Generic, Literal, TypeVar

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ftenv.core.environment import Host
from ftenv.core.finding import NotChecked
from ftenv.core.target import Gpu
from ftenv.database.database import Database
from ftenv.database.report_names import read_report_names

T = TypeVar("T")
Fact = Literal["python", "driver", "driver_cuda", "arch", "glibc", "platform_glibc", "nvcc", "shm_mb", "ram_mb"]

MAX_LINE = 2000
VERSION = r"v?[0-9]{1,10}(?:\.[0-9]{1,10}){1,4}(?:[\w.+-]{0,80}\w)?"
PYTHON = r"[23]\.[0-9]{1,2}(?:\.[0-9]{1,3})?"
DRIVER = r"[0-9]{3}(?:\.[0-9]{1,4}){1,2}(?![0-9])"

# Colour codes, zero-width characters, Markdown's bold and escapes, and HTML tags.
_NOISE = re.compile(r"\x1b\[[0-9;?]{0,30}[A-Za-z]|[\u200b\ufeff]|\*\*|\\(?=[_*|+\[\]-])|</?(?:pre|code|br|p|li)/?>")
# Quoting, the rank of a process, and a timestamp.
_PREFIX = re.compile(r"(?:> ?|\[(?:rank|default)[0-9]+\]: ?|[0-9]{4}-[0-9-]{5}T[0-9:.]+Z )*")


class Trust(IntEnum):
    """How close a source is to what really runs."""

    MENTIONED = 1
    """Typed by a person."""
    INDIRECT = 2
    """Printed by a tool, perhaps of another environment or an earlier day."""
    LISTED = 3
    """Listed as installed, or as present in the machine."""
    RUNNING = 4
    """Printed by a process that has loaded it."""


@dataclass(frozen=True)
class Claim(Generic[T]):
    """One thing that a line of the text says."""

    value: T
    trust: Trust
    line: int


class Sheet:
    """The lines that are still to be read, and the claims found so far.

    A line that one reader has understood is taken, so that a looser reader cannot misread it. Throughout the readers,
    `number` is the number of a line.
    """

    def __init__(self, text: str, database: Database) -> None:
        self.database = database
        self.names = read_report_names(database.folders)
        self.lines = _cleaned_lines(text)
        """The lines that are not yet taken, by number."""
        self.formats: dict[str, int] = {}
        """Each format that was recognised, with the number of its first line."""
        self.packages: dict[str, list[Claim[Version | None]]] = defaultdict(list)
        self.variants: dict[str, list[Claim[str]]] = defaultdict(list)
        """The builds of packages, such as cu121."""
        self.facts: dict[Fact, list[Claim[str]]] = defaultdict(list)
        self.machines: list[Claim[tuple[Gpu, ...]]] = []
        """Each is all the GPUs of a machine."""
        self.models: list[Claim[Gpu]] = []
        """Each is a GPU of which there may be more."""
        self.counts: set[int] = set()
        """How many GPUs there are, where that is said apart from their model."""
        self.host: Host | None = None
        self.features: set[str] = set()
        self.doubts: list[NotChecked] = []
        self.faults: list[str] = []
        """The doubts that could change a verdict, worded as errors."""

    def matches(self, pattern: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
        """Yield the number and the match of each line that is not yet taken and starts with `pattern`."""
        for number, line in list(self.lines.items()):
            found = pattern.match(line, 0, MAX_LINE)
            if found and number in self.lines:
                yield number, found

    def line_after(self, number: int) -> str:
        """Return the next line, or the one after that: pasting may put a blank line between any two."""
        return self.lines.get(number + 1) or self.lines.get(number + 2, "")

    def take(self, number: int, format_name: str) -> None:
        """Mark a line as understood, as part of a report in this format."""
        self.lines.pop(number, None)
        first = self.formats.get(format_name, number)
        self.formats[format_name] = min(first, number)

    def package_name(self, label: str) -> str:
        """Return pip's normalized name for what a report calls `label`."""
        name = canonicalize_name(label.replace(" ", "-"))
        return self.names.aliases.get(name, name)

    def add_package(self, label: str, spelled: str | None, trust: Trust, number: int) -> None:
        """Claim that a package is present. An unreadable version leaves a covered one present at an unknown version."""
        name = self.package_name(label)
        try:
            version = None if spelled is None else Version(spelled[:100])
        except InvalidVersion:
            if name not in self.database.covered:
                return
            version = None
        self.packages[name].append(Claim(version, trust, number))

    def add_variant(self, package: str, variant: str, trust: Trust, number: int) -> None:
        self.variants[package].append(Claim(variant, trust, number))

    def add_fact(self, fact: Fact, value: str, trust: Trust, number: int) -> None:
        self.facts[fact].append(Claim(value, trust, number))

    def add_machine(self, gpus: Iterable[Gpu], trust: Trust, number: int) -> None:
        """Claim that these are all the GPUs."""
        self.machines.append(Claim(tuple(gpus), trust, number))

    def add_model(self, gpu: Gpu, trust: Trust, number: int) -> None:
        """Claim that there is at least one such GPU."""
        self.models.append(Claim(gpu, trust, number))


def _cleaned_lines(text: str) -> dict[int, str]:
    """Return the lines that are not blank, by number."""
    lines = {}
    for number, raw in enumerate(text.splitlines(), start=1):
        if line := _clean(raw):
            lines[number] = line
    return lines


def _clean(line: str) -> str:
    """Return the line without colours, Markdown or quoting, and with single spaces: pasting seldom keeps columns."""
    line = _NOISE.sub("", line).replace("\N{FULLWIDTH COLON}", ": ")
    line = " ".join(line.split())
    return _PREFIX.sub("", line, count=1)
