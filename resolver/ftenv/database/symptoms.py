"""Failures that a log's wording reveals."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Annotated, Literal

from msgspec import Meta

from ftenv.core.finding import Category, Evidence
from ftenv.core.record import Record
from ftenv.database.rules import Id, Text

Confidence = Literal["certain", "likely", "possible"]
PLACEHOLDER = re.compile(r"(?<!\$)\{([a-z_][a-z0-9_]*)\}")

_TOKEN = re.compile(r"[\w '\"`:,=/-]+(?![?*{])|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{\d*,?\d*\}|.", re.DOTALL)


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


@cache
def literals(pattern: str) -> list[str]:
    """For each alternative of `pattern`, the longest text outside groups that a match must contain.

    A search for these spares compiling and running nearly every signature.
    """
    if re.match(r"\(\?[a-z]+\)", pattern):
        return [""]
    return [max(branch.split("\0"), key=len) for branch in "".join(_required(pattern)).split("\1")]


def _required(pattern: str) -> Iterator[str]:
    """The text that must occur, with NUL for anything else and SOH between alternatives."""
    tokens, depth = _TOKEN.findall(pattern), 0
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        depth += (token == "(") - (token == ")")
        is_optional = following in ("?", "*") or (following.startswith("{") and len(following) > 1)
        is_plain = not token[1].isalnum() if token[0] == "\\" else token[0] not in ".^$*+?)[{" or token == "{"
        if token == "|" and not depth:
            yield "\1"
        else:
            yield token.removeprefix("\\") if is_plain and not depth and not is_optional else "\0"
