"""Reading the source of the installed packages that the database lacks."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from ftenv.core.code import CodeNeeds
from ftenv.core.environment import Environment
from ftenv.core.errors import InputError
from ftenv.core.finding import NotChecked
from ftenv.core.frame import Frame
from ftenv.core.installation import Installation
from ftenv.core.installed_code import InstalledCode, file_among
from ftenv.database.database import Database
from ftenv.database.frames.failures import NameTables
from ftenv.judge.code.contracts import CodeContracts
from ftenv.readers.code.files import is_file
from ftenv.readers.code.installed import read_package
from ftenv.system.interpreters.sources import find_sources

MAX_SECONDS = 30
_MOST_NAMED = 8


def read_dependents(
    executable: Path, environment: Environment, database: Database, seconds: float
) -> tuple[list[InstalledCode], list[NotChecked]]:
    """Return the code of the uncovered packages that require the stack, and a note on what was left unread.

    Those that the user is likely to have asked for come first.
    """
    installation = environment.installation or Installation()
    tabled = set(NameTables(database).packages.values())
    names = []
    for name in _uncovered(environment, database):
        if any(requirement.name in tabled for requirement in installation.requirements.get(name, ())):
            names.append(name)
    brought = installation.brought
    names.sort(key=lambda name: name in brought)
    sources = find_sources(executable, names) if names else {}

    codes, partly_read = _read_all({name: sources[name] for name in names if name in sources}, (), database, seconds)
    notes = []
    if lost := [name for name in names if name not in sources]:
        notes.append(NotChecked(f"the source of {_listed(lost)}", "it was not found"))
    if partly_read:
        reason = "it is past the limits on size and time, or cannot be parsed"
        notes.append(NotChecked(f"part of the source of {_listed(partly_read)}", reason))
    return codes, notes


def read_in_frames(
    executable: Path, environment: Environment, frames: Sequence[Frame], database: Database
) -> list[InstalledCode]:
    """Return the code of the uncovered packages that the frames are in, the innermost first."""
    sources = find_sources(executable, _uncovered(environment, database))
    in_frames: dict[str, tuple[Path, ...]] = {}
    for frame in reversed(frames):
        in_frames |= {name: tops for name, tops in sources.items() if file_among(frame.path, tops)}
    codes, _ = _read_all(in_frames, frames, database, MAX_SECONDS)
    return codes


def _uncovered(environment: Environment, database: Database) -> list[str]:
    """Return the packages that were never mined, those at a release that was not, and forks.

    The stack's own packages are left out: importing them tells more.
    """
    origins = environment.installation.origins if environment.installation else {}
    names = []
    for name, version in environment.packages.items():
        is_mined = name not in origins and version in database.releases(name)
        if not is_mined and name not in database.packages.import_order:
            names.append(name)
    return names


def _read_all(
    sources: Mapping[str, tuple[Path, ...]], frames: Sequence[Frame], database: Database, seconds: float
) -> tuple[list[InstalledCode], list[str]]:
    """Return each package's code, and the packages that were not read whole. They share the time evenly."""
    end = time.monotonic() + seconds
    codes = []
    partly_read = []
    for position, (name, tops) in enumerate(sources.items()):
        now = time.monotonic()
        share = (end - now) / (len(sources) - position)
        files = [file for frame in reversed(frames) if (file := file_among(frame.path, tops)) and is_file(file)]
        try:
            code = read_package(tops, database, deadline=now + share, first=files)
        except InputError:  # it has too many files
            partly_read.append(name)
            continue
        if code.files_left:
            partly_read.append(name)
        contracts = CodeContracts(database)
        contracts.add_uses(code.uses)
        own = tuple(contract for contract in contracts.contracts if contract.place)
        codes.append(InstalledCode(name, tops, CodeNeeds(own, known_releases=contracts.known_releases(()))))
    return codes, partly_read


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(names[:_MOST_NAMED])
    return shown if len(names) <= _MOST_NAMED else f"{shown} and {len(names) - _MOST_NAMED} more"
