"""A model's config.json, and a peft adapter's adapter_config.json."""

import json
import re
from dataclasses import dataclass
from typing import Any

from ftenv.core.errors import InputError

CONFIG_NAME = "config.json"
ADAPTER_CONFIG_NAME = "adapter_config.json"
MAX_KB = 2048  # a classifier's config lists every label

_IDENTIFIER = re.compile(r"\w[\w.-]{0,63}", re.ASCII)
_OWN_CLASS = re.compile(r"(\w[\w-]*)\.\w+")  # module.Class; that of another repository starts with owner/name--


@dataclass(frozen=True)
class ModelConfig:
    model_type: str | None = None
    text_type: str | None = None
    rope_type: str | None = None
    quantization: str | None = None
    remote_classes: tuple[str, ...] = ()
    """The values of `auto_map`."""
    base_model: str | None = None
    """The model that an adapter is for. An adapter's config says nothing else."""

    @property
    def own_modules(self) -> tuple[str, ...]:
        """The modules of `auto_map` that belong beside the config."""
        matches = [_OWN_CLASS.fullmatch(reference) for reference in self.remote_classes]
        return tuple(dict.fromkeys(found[1] for found in matches if found))


def parse_model_config(text: str, where: str) -> ModelConfig:
    """Return what either kind of config says. Raises InputError, which names `where`, if it is broken."""
    data = _parse_object(text, where)
    if "peft_type" in data and "model_type" not in data:
        base_model = data.get("base_model_name_or_path")
        if not isinstance(base_model, str) or not base_model.strip():
            raise InputError(f"{where} is an adapter's config, and has no base_model_name_or_path")
        return ModelConfig(base_model=base_model)
    return ModelConfig(
        model_type=_identifier(data, "model_type", where),
        text_type=_text_type(data, where),
        rope_type=_identifier(_table(data, "rope_scaling") or _table(data, "rope_parameters"), "rope_type", where),
        quantization=_quantization(data, where),
        remote_classes=_remote_classes(data),
    )


def _parse_object(text: str, where: str) -> dict[str, Any]:
    if not text.strip():
        raise InputError(f"{where} is empty")
    if text.startswith("version https://git-lfs"):
        raise InputError(f"{where} is a Git LFS pointer; run `git lfs pull`")
    try:
        data = json.loads(text)  # as in transformers, which also writes Infinity
    except json.JSONDecodeError as error:
        raise InputError(f"{where}, line {error.lineno} is not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{where} is nested too deeply, or has a number that is too long") from None
    if not isinstance(data, dict):
        raise InputError(f"{where} is not a model's config: it holds no JSON object")
    return data


def _identifier(table: dict[str, Any], key: str, where: str) -> str | None:
    value = table.get(key)
    if value is None or value == "":
        return None
    if not isinstance(value, str) or not _IDENTIFIER.fullmatch(value):
        raise InputError(f"{where}: {key} must be a short name of letters, digits, _ and -")
    return value


def _text_type(data: dict[str, Any], where: str) -> str | None:
    """Return the type in `text_config`, unless it only names a part of its model, as gemma3_text does."""
    text_type = _identifier(_table(data, "text_config"), "model_type", where)
    if text_type is None or text_type == data.get("model_type") or "_text" in text_type:
        return None
    return text_type


def _quantization(data: dict[str, Any], where: str) -> str | None:
    settings = _table(data, "quantization_config") or _table(_table(data, "text_config"), "quantization_config")
    # bitsandbytes' configs are older than quant_method.
    if settings.get("load_in_4bit") or settings.get("load_in_8bit"):
        return "bitsandbytes"
    return _identifier(settings, "quant_method", where)


def _remote_classes(data: dict[str, Any]) -> tuple[str, ...]:
    references = []
    for value in _table(data, "auto_map").values():
        # A tokenizer has a slow and a fast class, and either may be null.
        references += value if isinstance(value, list) else [value]
    return tuple(reference for reference in references if isinstance(reference, str))


def _table(data: dict[str, Any], key: str) -> dict[str, Any]:
    value = data.get(key)
    return value if isinstance(value, dict) else {}
