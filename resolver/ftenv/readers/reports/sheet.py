"""The lines of a text, and the claims that the readers find in them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Generic, Literal, TypeVar

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ftenv.core.environment import Host
from ftenv.core.finding import NotChecked
from ftenv.core.target import Gpu
from ftenv.database.database import Database

T = TypeVar("T")
Fact = Literal["python", "driver", "driver_cuda", "arch", "glibc", "platform_glibc", "nvcc", "shm_mb", "ram_mb"]

MAX_LINE = 2000
VERSION = r"v?[0-9]{1,10}(?:\.[0-9]{1,10}){1,4}(?:[\w.+-]{0,80}\w)?"
PYTHON = r"[23]\.[0-9]{1,2}(?:\.[0-9]{1,3})?"
DRIVER = r"[0-9]{3}(?:\.[0-9]{1,4}){1,2}(?![0-9])"

_ALIASES = {"pytorch": "torch", "hf-hub": "huggingface-hub", "flash-attention": "flash-attn"}
_NOISE = re.compile(r"\x1b\[[0-9;?]{0,30}[A-Za-z]|[\u200b\ufeff]|\*\*|\\(?=[_*|+\[\]-])|</?(?:pre|code|br|p|li)/?>")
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
    value: T
    trust: Trust
    line: int


class Sheet:
    """A line that one reader has understood is taken, so that a looser reader cannot misread it."""

    def __init__(self, text: str, database: Database) -> None:
        self.database = database
        cleaned = (_clean(line) for line in text.splitlines())
        self.lines = {number: line for number, line in enumerate(cleaned, start=1) if line}
        self.formats: dict[str, int] = {}
        self.packages: dict[str, list[Claim[Version | None]]] = defaultdict(list)
        self.variants: dict[str, list[Claim[str]]] = defaultdict(list)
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
        """The lines not yet taken that start with `pattern`."""
        for number, line in list(self.lines.items()):
            if (found := pattern.match(line, 0, MAX_LINE)) and number in self.lines:
                yield number, found

    def take(self, number: int, form: str) -> None:
        self.lines.pop(number, None)
        self.formats[form] = min(number, self.formats.get(form, number))

    def package(self, name: str, spelled: str | None, trust: Trust, number: int) -> None:
        """An unreadable version leaves a covered package present at an unknown one."""
        name = package_name(name)
        try:
            version = None if spelled is None else Version(spelled[:100])
        except InvalidVersion:
            if name not in self.database.covered:
                return
            version = None
        self.packages[name].append(Claim(version, trust, number))

    def fact(self, fact: Fact, value: str, trust: Trust, number: int) -> None:
        self.facts[fact].append(Claim(value, trust, number))


def package_name(label: str) -> str:
    name = canonicalize_name(label.replace(" ", "-"))
    return _ALIASES.get(name, name)


def _clean(line: str) -> str:
    """Without colours, Markdown or quoting, and with single spaces: pasting seldom keeps the columns."""
    line = " ".join(_NOISE.sub("", line).replace("\N{FULLWIDTH COLON}", ": ").split())
    return _PREFIX.sub("", line, count=1)
