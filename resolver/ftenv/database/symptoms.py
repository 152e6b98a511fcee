"""Failures that a log's wording reveals."""

from typing import Annotated, Literal

from msgspec import Meta

from ftenv.database.answers import GeneralAnswer
from ftenv.database.rules import Text

Confidence = Literal["certain", "likely", "possible"]


class Symptom(GeneralAnswer, frozen=True):
    """An answer that a log's wording chooses."""

    confidence: Confidence
    """That this is the cause, given a match."""
    signatures: Annotated[tuple[Text, ...], Meta(min_length=1)]
    """One must match a line. Its named groups fill the {placeholders} of the title, cause and fix."""
    examples: Annotated[tuple[Text, ...], Meta(min_length=1)]
    context: tuple[Text, ...] = ()
    """Each must match somewhere in the log. Their named groups fill placeholders too."""
    unless: tuple[Text, ...] = ()
    packages: tuple[str, ...] = ()
    secondary: bool = False
    """It is often only the echo of another failure."""
