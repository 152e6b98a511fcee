"""Failures that a log's wording reveals."""

import re
from typing import Annotated, Literal

from msgspec import Meta

from ftenv.core.finding import Category, Evidence
from ftenv.core.record import Record
from ftenv.database.rules import Id, Text

Confidence = Literal["certain", "likely", "possible"]
PLACEHOLDER = re.compile(r"(?<!\$)\{([a-z_][a-z0-9_]*)\}")


class Symptom(Record, frozen=True):
    id: Id
    category: Category
    title: Text
    cause: Text
    fix: Text
    confidence: Confidence
    """That this is the cause, given a match."""
    signatures: Annotated[tuple[Text, ...], Meta(min_length=1)]
    """One must match a line. Its named groups fill the {placeholders} of the title, cause and fix."""
    examples: Annotated[tuple[Text, ...], Meta(min_length=1)]
    evidence: Annotated[tuple[Evidence, ...], Meta(min_length=1)]
    context: tuple[Text, ...] = ()
    """Each must match somewhere in the log. Their named groups fill placeholders too."""
    unless: tuple[Text, ...] = ()
    packages: tuple[str, ...] = ()
    secondary: bool = False
    """It is often only the echo of another failure."""
