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
    def reference(self) -> str:
        """The variable as a requirements file spells it: ${NAME}."""
        return "${" + self.variable + "}"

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
    """Return `text` with its variables expanded. As in pip, one that is unset or empty stays as it is written."""
    return VARIABLE.sub(lambda found: os.environ.get(found[1]) or found[0], text)


def watch(text: str) -> None:
    """Take each variable in `text` for a secret from now on, since installers print URLs expanded.

    That holds in the current context. Each command runs in one of its own, and hands a copy to its threads.
    """
    _watched.set(_watched.get().union(VARIABLE.findall(text)))


def secret_values() -> list[SecretValue]:
    """Return the values of the watched variables and of any that is named like a secret, the longest first.

    Each is also listed as a URL spells it.
    """
    named_like_secrets = [name for name in os.environ if _is_secret_name(name)]
    found = set()
    for name in _watched.get().union(named_like_secrets):
        value = os.environ.get(name, "")
        if len(value) >= _SHORTEST:
            found.add(SecretValue(value, name))
            found.add(SecretValue(quote(os.fsencode(value), safe=""), name))
    return sorted(found, key=lambda value: (-len(value.text), value))


def with_variables(url: str, values: list[SecretValue] | None = None) -> str:
    """Return `url` with each secret variable in place of its value."""
    if values is None:
        values = secret_values()
    for value in values:
        if value.text not in url:
            continue
        pattern = re.escape(value.text)
        if not value.is_distinctive:  # then it counts only as a whole word
            pattern = rf"(?<![\w.{{-]){pattern}(?![\w.-])"
        url = re.sub(pattern, value.reference, url)
    return url


def without_values(text: str, values: list[SecretValue]) -> str:
    """Return `text` with each secret variable in place of its value, if that value is distinctive."""
    for value in values:
        if value.text in text and value.is_distinctive:
            text = text.replace(value.text, value.reference)
    return text


def spells_a_value(url: str) -> bool:
    """Return whether `url` spells out the value of a variable that is named like a secret."""
    named = [value for value in secret_values() if _is_secret_name(value.variable)]
    return without_values(url, named) != url


@cache
def _is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _NAMES_A_PLACE.search(name)
