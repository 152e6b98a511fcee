"""An image's labels, and how a Dockerfile spells one."""

import hashlib
import re

from ftenv import __version__
from ftenv.core.errors import InputError
from ftenv.core.lock import Lock
from ftenv.core.secrets.text import excerpt, scrub
from ftenv.database.packages import Packages
from ftenv.readers.lockfile import lock_text

_KEY = re.compile(r"[A-Za-z0-9][A-Za-z0-9._/-]*")
_SPECIAL_IN_QUOTES = re.compile(r'(["$\\])')
_LONGEST_VALUE = 4096


def standard_labels(lock: Lock, base: str, packages: Packages) -> dict[str, str]:
    """Return the labels that every image gets."""
    core = [f"{pin.name} {pin.version}" for pin in lock.everything if pin.name in packages.core and pin.version]
    return {
        "org.opencontainers.image.title": "Fine-tuning environment",
        "org.opencontainers.image.description": ", ".join(core),
        "org.opencontainers.image.base.name": base,
        "ftenv.lock.digest": lock_digest(lock),
        "ftenv.target": lock.target.describe(),
        "ftenv.version": __version__,
    }


def lock_digest(lock: Lock) -> str:
    """Return the SHA-256 of the lock as ftenv writes it."""
    return f"sha256:{hashlib.sha256(lock_text(lock).encode()).hexdigest()}"


def label_text(key: str, value: str) -> str:
    """Return KEY="VALUE" for a LABEL instruction, without secrets. Raise for one that could end the instruction."""
    if not _KEY.fullmatch(key):
        raise InputError(f"the label {excerpt(key, 80)!a} may hold only letters, digits and . _ / -")
    if not value.isprintable() or len(value) > _LONGEST_VALUE:
        raise InputError(f"the label {key} must be one line of at most {_LONGEST_VALUE} printable characters")
    escaped = _SPECIAL_IN_QUOTES.sub(r"\\\1", scrub(value))
    return f'{key}="{escaped}"'
