"""A model's config from the hub. Each answer is kept in ftenv's cache."""

import hashlib
import json
import math
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import msgspec

from ftenv.core.errors import InputError, UnreachableError
from ftenv.core.folders import cache_folder
from ftenv.core.writing import write_together
from ftenv.readers.model_config import ADAPTER_CONFIG_NAME, CONFIG_NAME, MAX_KB, ModelConfig, parse_model_config
from ftenv.system.hub.settings import hub_endpoint, hub_is_switched_off

_FRESH_SECONDS = 7 * 24 * 3600
_SILENCE_SECONDS = 60  # a project that names twenty models waits once for a hub that is down


def hub_config(hub_id: str, *, offline: bool) -> ModelConfig:
    """Return the model's config. An old answer serves when there is no new one.

    The message of an UnreachableError is a clause that says why there is neither.
    """
    path = _cache_path(f"{hub_id}.json")
    kept = _read_kept(path)
    if kept and _age(path) < _FRESH_SECONDS:
        return kept
    try:
        config = _ask(hub_id, offline)
    except UnreachableError:
        if kept:
            return kept
        raise
    _keep(path, json.dumps(asdict(config)))
    return config


def _ask(hub_id: str, offline: bool) -> ModelConfig:
    if offline or hub_is_switched_off():
        raise UnreachableError("the hub is not asked in offline mode")
    silence = _cache_path("silent")
    if _age(silence) < _SILENCE_SECONDS:
        raise UnreachableError("the hub did not answer a moment ago")

    from ftenv.system.hub.client import HubRefusalError, fetch_text  # here, since requests is slow to import

    for file_name in (CONFIG_NAME, ADAPTER_CONFIG_NAME):
        try:
            text = fetch_text(hub_id, file_name, MAX_KB)
            if text is not None:
                return parse_model_config(text, f"the hub's {file_name}")
        except (HubRefusalError, InputError) as error:
            raise UnreachableError(str(error)) from None
        except UnreachableError:
            _keep(silence, "")
            raise
    raise UnreachableError(f"it has no {CONFIG_NAME} on the hub")


def _cache_path(name: str) -> Path:
    endpoint = hashlib.sha256(hub_endpoint().encode(errors="replace")).hexdigest()[:16]
    return cache_folder() / "models" / endpoint / name.replace("/", "--")


def _read_kept(path: Path) -> ModelConfig | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=ModelConfig)
    except (OSError, ValueError, msgspec.DecodeError):
        return None


def _keep(path: Path, text: str) -> None:
    with suppress(InputError):  # a read-only home only makes it slower
        write_together({path: text})


def _age(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except OSError:
        return math.inf
