"""Failures that a log's wording reveals."""

import re
from functools import cache
from typing import Annotated, Literal

from msgspec import Meta

from ftenv.core.finding import Category, Evidence
from ftenv.core.record import Record
from ftenv.database.rules import Id, Text

Confidence = Literal["certain", "likely", "possible"]
PLACEHOLDER = re.compile(r"(?<!\$)\{([a-z_][a-z0-9_]*)\}")

# A regular expression's tokens: a run of plain text, an escape, a class, a count in braces, or one character.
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
    """Return, for each alternative of `pattern`, the longest text outside groups that a match must contain.

    A search for these spares compiling and running nearly every signature.
    """
    has_flags = re.match(r"\(\?[a-z]+\)", pattern)
    if has_flags:
        return [""]
    return [max(texts, key=len) for texts in _required_texts(pattern)]


def _required_texts(pattern: str) -> list[list[str]]:
    """Return, for each alternative, the stretches of text outside groups that a match must contain."""
    tokens = _TOKEN.findall(pattern)
    next_tokens = [*tokens[1:], ""]
    alternatives = [[""]]
    depth = 0
    for token, next_token in zip(tokens, next_tokens, strict=False):
        if token == "(":
            depth += 1
        elif token == ")":
            depth -= 1

        texts = alternatives[-1]
        if depth == 0 and token == "|":
            alternatives.append([""])
        elif depth == 0 and _is_plain_text(token) and not _makes_optional(next_token):
            texts[-1] += token.removeprefix("\\")
        else:
            texts.append("")
    return alternatives


def _is_plain_text(token: str) -> bool:
    if token.startswith("\\"):
        return not token[1].isalnum()
    return token == "{" or token[0] not in ".^$*+?)[{"


def _makes_optional(token: str) -> bool:
    """Return whether this is a quantifier that may allow none of what precedes it."""
    is_count = token.startswith("{") and len(token) > 1
    return is_count or token in ("?", "*")
