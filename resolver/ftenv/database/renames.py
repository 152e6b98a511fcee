"""What took the place of a removed name or keyword."""

from typing import Annotated

from msgspec import Meta

from ftenv.database.rules import Text
from ftenv.database.sourced import Sourced


class Rename(Sourced, frozen=True):
    package: Text
    names: Annotated[tuple[Text, ...], Meta(min_length=1)]
    instead: Text
    """An instruction, in lower case."""
    of: str = ""
    """Part of the name of the class or function that took the keyword, where that matters."""
