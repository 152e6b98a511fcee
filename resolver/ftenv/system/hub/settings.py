"""The user's Hugging Face settings, read as huggingface_hub 2.8 reads them.

That library is no dependency of ftenv: each transformers accepts only a narrow range of its releases, so an ftenv in
the same environment would fight over it.
"""

import os
import re
from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.core.files import read_text

_DEFAULT_ENDPOINT = "https://huggingface.co"


def hub_endpoint() -> str:
    return (os.environ.get("HF_ENDPOINT") or _DEFAULT_ENDPOINT).rstrip("/")


def hub_is_switched_off() -> bool:
    return _is_true(_first_set("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"))


def hub_cache_folder() -> Path:
    if chosen := _first_set("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"):
        return _expanded(chosen)
    return _home() / "hub"


def hub_token() -> str | None:
    """Return the user's token, if there is one that may be sent and that fits in a header."""
    if _is_true(_first_set("HF_HUB_DISABLE_IMPLICIT_TOKEN")):
        return None
    token = _first_set("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN").strip() or _saved_token()
    return token if re.fullmatch(r"[!-~]+", token) else None


def _saved_token() -> str:
    chosen = _first_set("HF_TOKEN_PATH")
    path = _expanded(chosen) if chosen else _home() / "token"
    try:
        return read_text(path).strip()
    except InputError:  # the user has not logged in
        return ""


def _home() -> Path:
    if chosen := _first_set("HF_HOME"):
        return _expanded(chosen)
    return _expanded(_first_set("XDG_CACHE_HOME") or "~/.cache") / "huggingface"


def _expanded(path: str) -> Path:
    return Path(os.path.expandvars(os.path.expanduser(path)))  # noqa: PTH111 (pathlib's raises where there is no home)


def _first_set(*names: str) -> str:
    for name in names:
        if value := os.environ.get(name):
            return value
    return ""


def _is_true(value: str) -> bool:
    return value.upper() in ("1", "ON", "YES", "TRUE")
