"""ftenv.lock, and the requirements.lock.txt derived from it."""

import shlex
from pathlib import Path
from typing import Any

import tomlkit

from ftenv.core.errors import InputError
from ftenv.core.files import read_versioned_toml, validate
from ftenv.core.lock import LOCK_NAME, Lock
from ftenv.core.record import to_data
from ftenv.core.secrets.variables import watch

WRITTEN_BY = "Written by ftenv"


def lock_path(place: Path) -> Path:
    """`place` is a lock, or its folder."""
    return place if place.is_file() or place.name == LOCK_NAME else place / LOCK_NAME


def read_lock(path: Path) -> Lock:
    if not path.exists():
        raise InputError(f"there is no {path}; run `ftenv lock` first")
    lock = validate(read_versioned_toml(path, newest=1), Lock, path)
    for pin in lock.packages:
        if not pin.url and not (pin.version and pin.hashes):
            raise InputError(f"{path}: {pin.name} has no version or no hash; delete the file and lock again")
    if not (lock.target.python and lock.target.arch and any(pin.name == "torch" for pin in lock.everything)):
        raise InputError(f"{path} has no torch or no target; delete the file and lock again")
    watch(" ".join([*lock.indexes.lines(), *(pin.url for pin in lock.packages if pin.url)]))
    return lock


def lock_text(lock: Lock) -> str:
    return _header(lock) + tomlkit.dumps(_laid_out(to_data(lock)))


def _laid_out(value: Any) -> Any:
    """Long lists get a line an item, so that a change is a small diff."""
    if isinstance(value, dict):
        return {key: _laid_out(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        if value and isinstance(value[0], dict):
            return list(map(_laid_out, value))
        return tomlkit.item(list(value)).multiline(len(str(value)) > 70)
    return value


def requirements_text(lock: Lock) -> str:
    lines = [_header(lock).rstrip()]
    if lock.provided:
        lines.append("# Install with --no-deps, so that the environment's own torch stays.")
    unhashable = [pin.name for pin in lock.packages if not pin.hashes]
    if unhashable:
        lines.append(f"# No hashes: pip takes all or none, and {', '.join(unhashable)} cannot have one.")
    lines += lock.indexes.lines() + lock.indexes.trust_flags()
    for pin in lock.packages:
        lines.append(pin.requirement if unhashable else pin.hashed_requirement)
        lines.append(f"    # via {', '.join(pin.via) or 'the request'}")
        # As an option on its line, uv could not read the file.
        lines += [f"    # build it with --config-settings {shlex.quote(each)}" for each in pin.config_settings]
    return "\n".join(lines) + "\n"


def _header(lock: Lock) -> str:
    request = lock.request
    command = ["ftenv", "lock"]
    for spec in request.specs:
        command += spec.split(" ", 1) if spec.startswith("-e ") else [spec]
    command += [word for file in request.files for word in ("-r", file)]
    options = {
        "extra": ",".join(request.extras),
        "group": ",".join(request.groups),
        "with": ",".join(request.features),
        **to_data(request.flags),
        "torch-index": request.torch_index,
        "allow": ",".join(request.allow),
        "keep": request.keep,
    }
    options["resolver"] = request.resolver if request.resolver != "uv" else None
    command += [word for name, value in options.items() if value for word in (f"--{name}", str(value))]
    command += ["--latest"] * request.latest + ["--relax"] * request.relax
    lines = [
        f"{WRITTEN_BY}; do not edit. To regenerate it, run in this folder:",
        f"   {shlex.join(command)}",
        f"Target: {lock.target.describe()}",
    ]
    return "".join(f"# {''.join(c if c.isprintable() else '?' for c in line)}\n" for line in lines)
