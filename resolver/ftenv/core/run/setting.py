"""Values that remember where they were written, and whether they are certain to apply."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self


@dataclass(frozen=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"


@dataclass(frozen=True)
class Symbol:
    """What is known only by its dotted name, such as torch.float16. An unknown part is spelled `?`."""

    name: str = "?"
    is_subclass: bool = False
    """Whether it stands for the script's own subclass of what it names."""


UNKNOWN = Symbol()


@dataclass(frozen=True)
class Setting:
    value: object
    place: Place
    sure: bool = True
    """False for a default that the command line may replace, and in code that may not run."""

    def given(self, condition: bool) -> Self:
        return self if condition else replace(self, sure=False)

    @property
    def is_literal(self) -> bool:
        return self.value is None or isinstance(self.value, bool | int | float | str)

    @property
    def is_on(self) -> bool:
        return self.is_literal and bool(self.value) and self.value != "auto"

    @property
    def is_off(self) -> bool:
        return self.is_literal and not self.value

    @property
    def count(self) -> int | None:
        """As a whole number that is not negative. Configs also hold 8.0 and "8"."""
        text = str(self.value).removesuffix(".0") if self.is_literal else ""
        return int(text) if text.isdecimal() and len(text) < 13 else None

    @property
    def text(self) -> str:
        """A string in lower case; otherwise empty."""
        return self.value.lower() if isinstance(self.value, str) else ""

    @property
    def dtype(self) -> str:
        """float16 for torch.float16, torch.half or "float16"."""
        name = self.value.name if isinstance(self.value, Symbol) else f"torch.{self.text}"
        name = name.removeprefix("torch.") if name.startswith("torch.") else ""
        return "float16" if name == "half" else name


@dataclass(eq=False)
class Table:
    """Settings by name: a config, a dict, or the keywords of a call."""

    place: Place
    entries: dict[str, Setting] = field(default_factory=dict)
    sure: bool = True
    is_open: bool = False
    """Whether it may hold more than could be read."""

    def get(self, path: str, default: object = None) -> Setting:
        """The setting at a dotted path. One that is absent is `default`, or unknown if the table is open."""
        name, _, rest = path.partition(".")
        found = self.entries.get(name)
        if found is None:
            return Setting(UNKNOWN if self.is_open else default, self.place, self.sure)
        if rest and isinstance(found.value, Table):
            found = found.value.get(rest, default).given(found.sure)
        elif rest:
            found = replace(found, value=default if found.is_literal else UNKNOWN)
        return found.given(self.sure)

    def first(self, *paths: str, default: object = None) -> Setting:
        """For a setting that has had several names."""
        stated = [found for found in map(self.get, paths) if found.value is not None]
        return min(stated, key=lambda found: found.value is UNKNOWN, default=self.get(paths[0], default))

    @classmethod
    def of(cls, data: Mapping[str, object], place: Place) -> "Table":
        """Plain data, all at one place."""
        values = {key: cls.of(value, place) if isinstance(value, dict) else value for key, value in data.items()}
        return cls(place, {key: Setting(value, place) for key, value in values.items()})


@dataclass(eq=False)
class Call(Table):
    """A call in a script, and the object that it makes."""

    name: str = "?"
    positional: tuple[Setting, ...] = ()
    wording: str = ""
    """The variables that it is given first and assigned to, which hint at its purpose."""

    @property
    def last(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def made(self) -> Setting:
        """The fact that the call is made."""
        return Setting(True, self.place, self.sure)

    def argument(self, position: int, name: str, default: object = None) -> Setting:
        return self.positional[position] if position < len(self.positional) else self.get(name, default)
