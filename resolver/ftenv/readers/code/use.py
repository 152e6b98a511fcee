"""One thing that code does with another package."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from ftenv.core.place import Place
from ftenv.database.frames.failures import Parameters
from ftenv.readers.code.guards import Odds

UseKind = Literal["import", "name", "keyword", "value", "attribute", "override", "model"]


class CodeUse(NamedTuple):
    """
    | kind      | owners                     | word          |
    |-----------|----------------------------|---------------|
    | import    |                            | a dotted name |
    | name      |                            | a dotted name |
    | keyword   | the callee                 | the keyword   |
    | value     | the callee                 | the keyword   |
    | attribute | the instance's class       | the attribute |
    | override  | the base class             | the method    |
    | model     |                            | its name      |

    A flag of an argument parser is a keyword with several owners, and any one of them may take it.
    """

    kind: UseKind
    owners: tuple[str, ...]
    word: str
    place: Place
    odds: Odds
    value: str = ""
    """A truth value is spelled "true" or "false", and an instance "Class()"."""
    parameters: Parameters | None = None

    @property
    def identity(self) -> "CodeUse":
        """What it has in common with the same use on another line."""
        return self._replace(place=Place("", 0), odds=Odds.NONE)


def surest_uses(uses: Iterable[CodeUse]) -> tuple[CodeUse, ...]:
    """Return each use once, at the first of the lines where it is surest."""
    found: dict[CodeUse, CodeUse] = {}
    for use in sorted(uses, key=lambda use: (-use.odds, use.place.order)):
        if use.odds != Odds.NONE:
            found.setdefault(use.identity, use)
    return tuple(found.values())
