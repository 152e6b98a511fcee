"""What users' files ask for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Self

from packaging.requirements import Requirement

from ftenv.core.finding import NotChecked
from ftenv.core.indexes import Indexes
from ftenv.core.python_limit import PythonLimit


@dataclass(frozen=True)
class Source:
    """A package that is given by its place alone."""

    url: str
    """A path becomes a file URL."""
    editable: bool = False
    extras: str = ""
    """With their brackets."""
    marker: str = ""

    def __str__(self) -> str:
        flag = "-e " if self.editable else ""
        condition = f" ; {self.marker}" if self.marker else ""
        return f"{flag}{self.url}{self.extras}{condition}"


@dataclass(frozen=True)
class ConfigSetting:
    package: str
    """Its normalized name, or the URL of its source."""
    assignment: str


@dataclass(frozen=True)
class Requirements:
    requirements: tuple[Requirement, ...] = ()
    sources: tuple[Source, ...] = ()
    constraints: tuple[Requirement, ...] = ()
    indexes: Indexes = field(default_factory=Indexes)
    python: tuple[PythonLimit, ...] = ()
    unread: tuple[NotChecked, ...] = ()
    """What the files ask for that the lock leaves out."""
    config_settings: tuple[ConfigSetting, ...] = ()
    fixed: frozenset[str] = frozenset()
    """The file URLs that were written as absolute paths."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            tuple(dict.fromkeys(item for part in parts for item in part.requirements)),
            tuple(dict.fromkeys(item for part in parts for item in part.sources)),
            tuple(dict.fromkeys(item for part in parts for item in part.constraints)),
            reduce(or_, (part.indexes for part in parts), Indexes()),
            tuple(dict.fromkeys(item for part in parts for item in part.python)),
            tuple(dict.fromkeys(item for part in parts for item in part.unread)),
            tuple(dict.fromkeys(item for part in parts for item in part.config_settings)),
            frozenset(item for part in parts for item in part.fixed),
        )
