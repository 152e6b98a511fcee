"""Values that remember where they were written, and whether they are certain to apply."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from ftenv.core.place import Place

_MAX_COUNT_DIGITS = 12


@dataclass(frozen=True)
class Symbol:
    """What is known only by its dotted name, such as torch.float16. An unknown part is spelled `?`."""

    name: str = "?"
    is_subclass: bool = False
    """Whether it stands for the script's own subclass of what it names."""


UNKNOWN = Symbol()


@dataclass(frozen=True)
class Setting:
    """One value in a config or a script."""

    value: object
    place: Place
    sure: bool = True
    """It is false for a default that the command line may replace, and in code that may not run."""

    def given(self, condition: bool) -> Self:
        """Return this setting, which stays sure only if `condition` holds."""
        return self if condition else replace(self, sure=False)

    @property
    def is_literal(self) -> bool:
        return self.value is None or isinstance(self.value, bool | int | float | str)

    @property
    def is_on(self) -> bool:
        """Whether it is known to be true. An unknown value and "auto" are neither on nor off."""
        return self.is_literal and bool(self.value) and self.value != "auto"

    @property
    def is_off(self) -> bool:
        """Whether it is known to be false, empty or absent."""
        return self.is_literal and not self.value

    @property
    def count(self) -> int | None:
        """The value as a whole number that is not negative. Configs also hold 8.0 and "8"."""
        if not self.is_literal:
            return None
        digits = str(self.value).removesuffix(".0")
        if digits.isdecimal() and len(digits) <= _MAX_COUNT_DIGITS:
            return int(digits)
        return None

    @property
    def text(self) -> str:
        """The value in lower case if it is a string, and otherwise empty."""
        return self.value.lower() if isinstance(self.value, str) else ""

    @property
    def dtype(self) -> str:
        """The name of a torch dtype: float16 for torch.float16, torch.half or "float16"."""
        if not isinstance(self.value, Symbol):
            name = self.text
        elif self.value.name.startswith("torch."):
            name = self.value.name.removeprefix("torch.")
        else:
            name = ""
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
        """Return the setting at a dotted path. One that is absent is `default`, or unknown if the table is open."""
        name, _, rest = path.partition(".")
        found = self.entries.get(name)
        if found is None:
            value = UNKNOWN if self.is_open else default
            return Setting(value, self.place, self.sure)
        if rest:
            found = _inside(found, rest, default)
        return found.given(self.sure)

    def first(self, *paths: str, default: object = None) -> Setting:
        """Return a setting that has had several names. A known value comes before an unknown one."""
        settings = [self.get(path) for path in paths]
        stated = [setting for setting in settings if setting.value is not None]
        for setting in stated:
            if setting.value is not UNKNOWN:
                return setting
        if stated:
            return stated[0]
        return self.get(paths[0], default)

    @classmethod
    def of(cls, data: Mapping[str, object], place: Place) -> "Table":
        """Return plain data as a table whose settings are all at one place."""
        entries = {}
        for key, value in data.items():
            if isinstance(value, dict):
                value = cls.of(value, place)
            entries[key] = Setting(value, place)
        return cls(place, entries)


def _inside(section: Setting, path: str, default: object) -> Setting:
    """Return the setting at `path` within a setting that should be a table."""
    if isinstance(section.value, Table):
        return section.value.get(path, default).given(section.sure)
    return replace(section, value=default if section.is_literal else UNKNOWN)


@dataclass(eq=False)
class Call(Table):
    """A call in a script, and the object that it makes."""

    name: str = "?"
    positional: tuple[Setting, ...] = ()
    wording: str = ""
    """The variables that it is given first and assigned to, which hint at its purpose."""

    @property
    def last(self) -> str:
        """The last part of its dotted name."""
        return self.name.rpartition(".")[2]

    @property
    def made(self) -> Setting:
        """The fact that the call is made."""
        return Setting(True, self.place, self.sure)

    def argument(self, position: int, name: str, default: object = None) -> Setting:
        """Return an argument that may be given by position or by name."""
        if position < len(self.positional):
            return self.positional[position]
        return self.get(name, default)
