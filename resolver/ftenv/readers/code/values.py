"""What an expression may stand for. One of which nothing is known has no values."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ftenv.core.place import Place
from ftenv.readers.code.guards import Odds
from ftenv.readers.code.scopes import CodeScope, Site


@dataclass(frozen=True)
class External:
    """A module, class, function or method of another package."""

    name: str
    is_of_instance: bool = False
    """Whether its last part was looked up on an instance of the class before it."""


@dataclass(frozen=True)
class LocalModule:
    stem: Path


@dataclass(frozen=True)
class Object:
    of: External | CodeScope
    made_at: Site | None = None
    """The call that made it, if that is known."""


@dataclass(frozen=True)
class Super:
    """What `super()` gives in a method of this class."""

    of: CodeScope


@dataclass(frozen=True)
class Constant:
    value: object


@dataclass(frozen=True)
class OpenFile:
    """A file that is opened or read, by its name."""

    name: str


@dataclass(frozen=True)
class Options:
    """What argparse has parsed."""

    module: CodeScope


class Entry(NamedTuple):
    """One key of a dict, or one keyword of a call."""

    key: str
    place: Place
    odds: Odds
    """How sure it is to be there."""
    value: "Site | Values"
    """The value's expression, or the value itself."""


@dataclass(frozen=True, eq=False)
class Entries:
    """A dict. It may hold more than could be read."""

    entries: tuple[Entry, ...] = field(default=())


@dataclass(frozen=True, eq=False)
class Items:
    """A tuple or a list."""

    items: "tuple[Site | Values, ...]"


Known: TypeAlias = External | LocalModule | CodeScope | Object | Super | Constant | OpenFile | Options | Entries | Items
Values: TypeAlias = dict[Known, Odds]
"""Each value, with how sure it is to be the one."""

MAX_VALUES = 8


def only(value: Known) -> Values:
    return {value: Odds.SURE}


def capped(values: Values, odds: Odds) -> Values:
    """Return the values, none of them surer than `odds`."""
    if odds == Odds.SURE:
        return values
    if odds == Odds.NONE:
        return {}
    return dict.fromkeys(values, odds)


def merged(alternatives: Iterable[Values]) -> Values:
    """Return the first MAX_VALUES of all the values, each at its best odds."""
    found: Values = {}
    for values in alternatives:
        for value, odds in values.items():
            if value in found or len(found) < MAX_VALUES:
                found[value] = max(odds, found.get(value, odds))
    return found


def texts(values: Values) -> dict[str, Odds]:
    """Return those of the values that are strings."""
    constants = ((value.value, odds) for value, odds in values.items() if isinstance(value, Constant))
    return {text: odds for text, odds in constants if isinstance(text, str)}
