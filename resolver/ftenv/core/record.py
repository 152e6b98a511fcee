"""The base of everything that is stored in or read from a file."""

from functools import cache
from typing import Any, TypeVar

import msgspec
from packaging.specifiers import SpecifierSet
from packaging.version import Version

T = TypeVar("T")


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A record is immutable, and its annotations are its schema."""


def from_data(data: object, schema: type[T]) -> T:
    """Return `data` as a `schema`. Raises msgspec.ValidationError if it does not fit."""
    return msgspec.convert(data, schema, dec_hook=_from_text)


def to_data(value: object) -> Any:
    """Return `value` as dicts, sequences and scalars, fit for JSON or TOML."""
    return msgspec.to_builtins(value, enc_hook=str)


def _from_text(kind: type, value: object) -> Version | SpecifierSet:
    if not isinstance(value, str):
        raise TypeError("Expected a version in quotes")
    return _parsed(kind, value)


@cache
def _parsed(kind: type, text: str) -> Version | SpecifierSet:
    return Version(text) if kind is Version else SpecifierSet(text)
