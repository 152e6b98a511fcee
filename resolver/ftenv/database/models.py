"""Families of models by their names, and what each quantization needs: `models.toml`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.model import ModelFacts
from ftenv.database.rules import Text
from ftenv.database.sourced import Sourced
from ftenv.database.tables import read_tables

MODELS_NAME = "models.toml"

_SIZE = r"(?:\d+x)?\d+(?:\.\d+)?[bm]"  # 8b, 0.5b, 135m, 8x7b
_LONGEST_NAME = 96  # as on the hub
_Texts = Annotated[tuple[Text, ...], Meta(min_length=1)]


class ModelFamily(Sourced, frozen=True):
    model_type: Text
    names: _Texts
    """Patterns for the start of a name."""
    examples: _Texts
    """Checkpoints that the sources name."""
    text_type: Text | None = None
    rope_type: Text | None = None
    has_remote_code: bool = False


class NameSuffix(Sourced, frozen=True):
    """What may follow a family's name and leave its architecture as it is."""

    words: _Texts
    quantization: Text | None = None


class QuantizationNeeds(Sourced, frozen=True):
    method: Text
    packages: tuple[Text, ...]
    transformers: SpecifierSet | None = None
    """The releases for which the row holds. The row without it holds for all others, the newest among them."""


class ModelClash(Sourced, frozen=True):
    model_type: Text
    does: Text
    """Words that follow the model's name."""
    when: Annotated[dict[str, SpecifierSet], Meta(min_length=1)]


class RopeType(Sourced, frozen=True):
    name: Text
    transformers: SpecifierSet
    """The releases that read it."""


@dataclass(frozen=True)
class ModelTable:
    families: tuple[ModelFamily, ...]
    suffixes: tuple[NameSuffix, ...]
    quantizations: tuple[QuantizationNeeds, ...]
    rope_types: tuple[RopeType, ...] = ()
    clashes: tuple[ModelClash, ...] = ()

    def packages_for(self, quantization: str | None, transformers: Version | None = None) -> tuple[str, ...]:
        """Return the packages with which that transformers, or else the newest, loads a model so quantized."""
        packages: tuple[str, ...] = ()
        for row in self.quantizations:
            if row.method != quantization:
                continue
            if row.transformers is None:
                packages = row.packages
            elif transformers is not None and transformers in row.transformers:
                return row.packages
        return packages

    def knows_quantization(self, quantization: str) -> bool:
        return any(row.method == quantization for row in self.quantizations)

    def guess(self, name: str) -> ModelFacts | None:
        """Return what the last part of a hub id or path stands for, if every word of it is known."""
        last_part = re.split(r"[/\\]", name.removesuffix("config.json").rstrip("/\\"))[-1]
        if len(last_part) > _LONGEST_NAME:
            return None
        spelling = last_part.lower().replace("_", "-")
        for family in self.families:
            for pattern in family.names:
                start = re.match(whole_words(pattern), spelling)
                if start is None:
                    continue
                quantizations = self._quantizations_in(spelling[start.end() :])
                if quantizations is None:
                    continue
                return ModelFacts(
                    name=name,
                    model_type=family.model_type,
                    source="family",
                    quantization=quantizations[0] if quantizations else None,
                    has_remote_code=family.has_remote_code,
                    text_type=family.text_type,
                    rope_type=family.rope_type,
                )
        return None

    def _quantizations_in(self, ending: str) -> list[str] | None:
        """Return the quantizations that the end of a name gives, or None if it has an unknown word."""
        quantizations = []
        while ending:
            found = self._next_suffix(ending)
            if found is None:
                return None
            suffix, ending = found
            if suffix.quantization:
                quantizations.append(suffix.quantization)
        return quantizations

    def _next_suffix(self, ending: str) -> tuple[NameSuffix, str] | None:
        """Return the suffix with which `ending` starts, and what follows it."""
        for suffix in self.suffixes:
            for word in suffix.words:
                if found := re.match("-" + whole_words(word), ending):
                    return suffix, ending[found.end() :]
        return None


def whole_words(pattern: str) -> str:
    """Return a pattern of the file as a regular expression that stops only at the end of a word."""
    return f"(?:{pattern.replace('{size}', _SIZE)})(?=-|\\Z)"


def read_models(path: Path) -> ModelTable:
    schemas: dict[str, type[Sourced]] = {
        "families": ModelFamily,
        "suffixes": NameSuffix,
        "quantizations": QuantizationNeeds,
        "rope_types": RopeType,
        "clashes": ModelClash,
    }
    return ModelTable(**read_tables(path, schemas))
