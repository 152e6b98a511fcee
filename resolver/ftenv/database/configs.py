"""How the frameworks' own config files are read: `configs.toml`, which explains each key."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta, field
from packaging.utils import is_normalized_name

from ftenv.core.finding import Evidence
from ftenv.core.record import Record
from ftenv.database.rules import Features

CONFIGS_NAME = "configs.toml"

Wanted = bool | tuple[str, ...]
"""Whether a key is set, or the patterns of its value."""


class ConfigSign(Record, frozen=True):
    """What follows from some values in a framework's file."""

    when: Annotated[dict[str, Wanted], Meta(min_length=1)]
    features: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    sets: dict[str, Any] = field(default_factory=dict)
    makes: str | None = None


class ConfigFormat(Record, frozen=True):
    """One framework's kind of file."""

    name: str
    package: str
    model: str
    marks: Annotated[tuple[str, ...], Meta(min_length=1)]
    evidence: Annotated[tuple[Evidence, ...], Meta(min_length=1)]
    weak_marks: tuple[str, ...] = ()
    defaults: dict[str, Any] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)
    makes: str = "transformers.TrainingArguments"
    launcher: str | None = None
    signs: tuple[ConfigSign, ...] = ()


class ConfigFormats(Record, frozen=True):
    arguments: tuple[str, ...]
    frameworks: tuple[ConfigFormat, ...]


def lint_configs(formats: ConfigFormats, features: Features) -> Iterator[str]:
    """Yield a line for each mistake that the schema cannot see."""
    marks = Counter((each.model, mark) for each in formats.frameworks for mark in (*each.marks, *each.weak_marks))
    for (model, mark), count in marks.items():
        if count > 1:
            yield f"{model} with {mark} marks more than one framework"
    for framework in formats.frameworks:
        for problem in _lint_format(framework, formats, features):
            yield f"{framework.name}: {problem}"


def _lint_format(framework: ConfigFormat, formats: ConfigFormats, features: Features) -> Iterator[str]:
    packages = [framework.package]
    arguments = list(framework.renamed)
    for index, sign in enumerate(framework.signs):
        packages += sign.packages
        arguments += sign.sets
        if not (sign.features or sign.hints or sign.packages or sign.sets or sign.makes):
            yield f"nothing follows from signs[{index}]"
        for name in (*sign.features, *sign.hints):
            if name not in features.features:
                yield f"signs[{index}] has the unknown feature {name}"
        for wanted in sign.when.values():
            if isinstance(wanted, tuple) and any(pattern != pattern.lower() for pattern in wanted):
                yield f"signs[{index}] has a pattern that is not in lower case"
    for name in packages:
        if not is_normalized_name(name):
            yield f"{name} is not a normalized package name"
    for name in arguments:
        if name not in formats.arguments:
            yield f"{name} is not among the arguments"
