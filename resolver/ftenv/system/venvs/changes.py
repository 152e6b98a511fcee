"""Changing a few packages of an existing environment, and asking uv beforehand what that would do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from packaging.utils import canonicalize_name
from packaging.version import Version

from ftenv.core.errors import FtenvError
from ftenv.core.indexes import Indexes
from ftenv.system.solvers.uv_process import run_uv


@dataclass(frozen=True)
class PlannedChanges:
    """What an install would do, by normalized name. A package that is replaced is in both fields."""

    installed: dict[str, Version]
    removed: frozenset[str]


class _Change(msgspec.Struct):
    name: str
    action: str
    version: str | None = None
    """uv leaves it out for a source that it has not built yet."""


class _DryRun(msgspec.Struct):
    """The part of `uv pip install --output-format json` that ftenv reads."""

    changes: list[_Change]


def planned_changes(
    python: Path, requirements: Sequence[str], indexes: Indexes, flags: Sequence[str]
) -> PlannedChanges:
    """Return what installing `requirements` with their dependencies would change. Nothing is changed.

    Raises ConflictError if they cannot be installed together.
    """
    output = _uv_pip_install(python, requirements, indexes, [*flags, "--dry-run", "--output-format=json"])
    try:
        dry_run = msgspec.json.decode(output, type=_DryRun)
    except msgspec.DecodeError as error:  # uv calls the format a preview
        raise FtenvError(f"uv's plan cannot be read: {error}") from None

    installed: dict[str, Version] = {}
    removed: set[str] = set()
    for change in dry_run.changes:
        name = canonicalize_name(change.name)
        if change.action == "uninstalled":
            removed.add(name)
        elif change.action == "installed" and change.version:
            installed[name] = Version(change.version)
    return PlannedChanges(installed, frozenset(removed))


def install_changes(
    python: Path, requirements: Sequence[str], indexes: Indexes, flags: Sequence[str], echo: Callable[[str], None]
) -> None:
    """Install exactly `requirements`, without their dependencies. `echo` gets each line that uv prints."""
    _uv_pip_install(python, requirements, indexes, [*flags, "--no-deps"], echo)


def _uv_pip_install(
    python: Path,
    requirements: Sequence[str],
    indexes: Indexes,
    flags: Sequence[str],
    echo: Callable[[str], None] | None = None,
) -> str:
    with TemporaryDirectory(prefix="ftenv-") as scratch:
        listing = Path(scratch, "change.txt")
        listing.write_text("\n".join([*indexes.lines(), *requirements]), encoding="utf-8")
        return run_uv(["pip", "install", "-r", str(listing), f"--python={python}", *flags], indexes, echo=echo)
