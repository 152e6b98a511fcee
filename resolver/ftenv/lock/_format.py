"""ftenv.lock, and the requirements.lock.txt derived from it."""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import tomlkit
from msgspec.structs import replace
from packaging.version import Version

from ftenv.config import Resolver
from ftenv.errors import InputError
from ftenv.files import read_versioned_toml, validate
from ftenv.indexes import Indexes, location
from ftenv.machine import TargetFlags
from ftenv.model import Environment, Pin, Record, Target, to_data
from ftenv.secrets import watch

LOCK_NAME = "ftenv.lock"
REQUIREMENTS_NAME = "requirements.lock.txt"
WRITTEN_BY = "Written by ftenv"


class Request(Record, frozen=True):
    """What was asked for. Paths are relative to the lock, and URLs hold no credentials."""

    specs: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    resolver: Resolver = "uv"
    torch_index: str | None = None
    requirements: tuple[str, ...] = ()
    """What `specs` and `files` came to, by which a change to the files is noticed."""
    constraints: tuple[str, ...] = ()
    flags: TargetFlags = TargetFlags()
    indexes: Indexes = Indexes()
    latest: bool = False
    relax: bool = False
    allow: tuple[str, ...] = ()
    keep: str | None = None
    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()


class Decision(Record, frozen=True):
    package: str
    version: Version | None
    reason: str
    instead_of: str | None = None
    rule: str | None = None

    def __str__(self) -> str:
        chosen = f"{self.package} {self.version}" if self.version else self.package
        return f"{chosen}, not {self.instead_of}: {self.reason}" if self.instead_of else f"{chosen}: {self.reason}"


class Verification(Record, frozen=True):
    level: Literal["trained", "known-good", "checked", "unknown"]
    """From the best: this very lock trained; its covered packages are those of a stack that did; nothing known
    forbids it; it has releases that the database does not know."""
    stack: str | None = None
    trained_on: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()

    def trained(self, runs: Iterable[str]) -> "Verification":
        return replace(self, level="trained", trained_on=tuple(runs))


class Lock(Record, frozen=True):
    format: Literal[1]
    request: Request
    target: Target
    verification: Verification
    decisions: tuple[Decision, ...]
    packages: tuple[Pin, ...]
    torch_links: tuple[str, ...] = ()
    """Pages of PyTorch's index that hold pinned builds."""
    provided: tuple[Pin, ...] = ()
    """What --keep leaves to the environment."""
    relaxed: tuple[str, ...] = ()
    """The packages whose limits --relax changed."""
    source_builds: tuple[str, ...] = ()
    """The packages that have no wheel for the target."""

    @property
    def everything(self) -> tuple[Pin, ...]:
        return self.provided + self.packages

    @property
    def indexes(self) -> Indexes:
        return self.request.indexes | Indexes(find_links=self.torch_links)

    def located(self, folder: Path) -> tuple[Indexes, tuple[Pin, ...]]:
        """The indexes and pins with local paths made absolute, for use from any folder."""
        pins = (replace(pin, url=location(pin.url, folder)) if pin.url else pin for pin in self.packages)
        return self.indexes.mapped(lambda url: location(url, folder)), tuple(pins)


def environment_of(pins: tuple[Pin, ...], features: frozenset[str], allowed: Iterable[str] = ()) -> Environment:
    packages = {pin.name: pin.version for pin in pins}
    return Environment(packages, complete=True, features=features, allowed=frozenset(allowed))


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
