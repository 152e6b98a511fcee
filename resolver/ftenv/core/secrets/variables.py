"""Secrets that are known by their value, because a variable of the environment holds them."""

import os
import re
from contextvars import ContextVar
from functools import cache
from typing import NamedTuple
from urllib.parse import quote

from ftenv.core.secrets.shapes import NAME

VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
"""The only form that pip and uv expand."""

_SECRET_NAME = re.compile(rf"(?i){NAME}(?:_|$)|_key$")
_NAMES_A_PLACE = re.compile(r"(?i)_(?:path|file|dir|url|name|id|type|user|username)$")
_SHORTEST = 6
_watched: ContextVar[frozenset[str]] = ContextVar("watched", default=frozenset())


class SecretValue(NamedTuple):
    text: str
    variable: str

    @property
    def is_distinctive(self) -> bool:
        """Whether it would not turn up in a text by chance, as an everyday word, a path, a host or a version may."""
        if len(self.text) < 8 or self.text.startswith("/"):
            return False
        if not (_is_secret_name(self.variable) or re.fullmatch(r"[\w+=%-]+", self.text)):
            return False
        mixes_digits_in = re.search(r"[0-9]", self.text) and re.search(r"[A-Za-z]", self.text)
        return bool(mixes_digits_in) or len(self.text) >= 16


def expand(text: str) -> str:
    """As pip does it: a variable that is unset or empty stays as it is written."""
    return VARIABLE.sub(lambda found: os.environ.get(found[1]) or found[0], text)


def watch(text: str) -> None:
    """Takes each variable in `text` for a secret from now on, since installers print URLs expanded.

    That holds in the current context. Each command runs in one of its own, and hands a copy to its threads.
    """
    _watched.set(_watched.get().union(VARIABLE.findall(text)))


def secret_values() -> list[SecretValue]:
    """Those of the watched variables and of any named like a secret, also as a URL spells them. The longest first."""
    found = set()
    for name in (*_watched.get(), *filter(_is_secret_name, os.environ)):
        value = os.environ.get(name, "")
        if len(value) >= _SHORTEST:
            found.add(SecretValue(value, name))
            found.add(SecretValue(quote(os.fsencode(value), safe=""), name))
    return sorted(found, key=lambda value: (-len(value.text), value))


def with_variables(url: str, values: list[SecretValue] | None = None) -> str:
    """`url` with each secret variable in place of its value."""
    for value in secret_values() if values is None else values:
        if value.text not in url:
            continue
        whole = re.escape(value.text)
        if not value.is_distinctive:
            whole = rf"(?<![\w.{{-]){whole}(?![\w.-])"
        url = re.sub(whole, f"${{{value.variable}}}", url)
    return url


def without_values(text: str, values: list[SecretValue]) -> str:
    for value in values:
        if value.text in text and value.is_distinctive:
            text = text.replace(value.text, f"${{{value.variable}}}")
    return text


def spells_a_value(url: str) -> bool:
    """Whether it spells out the value of a variable that is named like a secret."""
    named = [value for value in secret_values() if _is_secret_name(value.variable)]
    return without_values(url, named) != url


@cache
def _is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _NAMES_A_PLACE.search(name)
