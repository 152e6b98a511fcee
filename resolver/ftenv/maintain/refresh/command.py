"""The `matrix refresh` command."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ftenv.core.errors import InputError, suggest
from ftenv.core.folders import cache_folder
from ftenv.core.reporter import Reporter

_ONE_PACKAGES_FRAMES = "frames/"


@dataclass(frozen=True)
class RefreshRequest:
    folder: Path
    tables: Sequence[str] = ()
    """Packages, or contracts, frames, releases or declared. By default, all. `frames/PACKAGE` is one package's."""


def refresh(request: RefreshRequest, reporter: Reporter) -> list[Path]:
    """Regenerate tables from the package index, and return the files that were written."""
    # These take longer to import than the other `matrix` commands take to run.
    from ftenv.maintain.mine.session import index_settings
    from ftenv.maintain.refresh.contracts import refresh_contracts
    from ftenv.maintain.refresh.declared import refresh_declared
    from ftenv.maintain.refresh.frames import refresh_frames
    from ftenv.maintain.refresh.releases import refresh_releases
    from ftenv.maintain.refresh.tables import packages_with_tables, refresh_table

    mined = {
        "contracts": refresh_contracts,
        "frames": refresh_frames,
        "releases": refresh_releases,
        "declared": refresh_declared,
    }
    known = (*packages_with_tables(request.folder), *mined)
    for name in request.tables:
        if name not in known and not name.startswith(_ONE_PACKAGES_FRAMES):
            raise InputError(f"there is no table for {name!r}.{suggest(name, known)}")

    index = index_settings().index_url
    written: list[Path] = []
    for name in request.tables or known:
        if name in mined:
            written += mined[name](request.folder, cache_folder() / "contracts", index, reporter.progress)
        elif name.startswith(_ONE_PACKAGES_FRAMES):
            only = [name.removeprefix(_ONE_PACKAGES_FRAMES)]
            written += refresh_frames(request.folder, cache_folder() / "contracts", index, reporter.progress, only)
        else:
            written.append(refresh_table(name, request.folder, cache_folder() / "wheels", index, reporter.progress))
    return written
