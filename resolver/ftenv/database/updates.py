"""The update in the user's data folder.

An update is in use once the file `current.toml` names it, and that file is replaced in one step. Each ftenv has a
folder of its own, named after its version and its bundled data, so an update never hides what a later ftenv brings.
"""

import datetime
import os
import zlib
from pathlib import Path
from typing import Literal

from ftenv import __version__
from ftenv.core.errors import InputError
from ftenv.core.files import read_toml, validate
from ftenv.core.record import Record
from ftenv.database.folders import Folders, bundled_folder

CURRENT_NAME = "current.toml"
_GENERATED = ("builds", "contracts", "declared")

Slot = Literal["a", "b"]
"""Updates take turns in two folders, so that a running command keeps its files while the next is written."""
UpdateOrigin = Literal["mined", "published", "published+mined"]


class Update(Record, frozen=True):
    """The contents of `current.toml`."""

    slot: Slot
    origin: UpdateOrigin
    made: datetime.date
    size: int
    """Of all its files together. Every command compares it, since the digest would take too long."""
    digest: str

    @property
    def folder(self) -> Path:
        return own_updates_folder() / self.slot

    @property
    def folders(self) -> Folders:
        """A published database is whole. What was only mined lies over the bundled one."""
        return Folders(Folders.of(self.folder).layers, self.origin)


def updates_folder() -> Path:
    """Return the folder of every ftenv's updates, which may not exist. Raises InputError if the user has no home."""
    if chosen := os.environ.get("FTENV_DATA"):
        return Path(chosen, "updates").absolute()

    import platformdirs

    try:
        return platformdirs.user_data_path("ftenv", appauthor=False) / "updates"
    except RuntimeError:
        raise InputError("there is no home folder to keep an update in; set FTENV_DATA") from None


def own_updates_folder() -> Path:
    checksum = 0
    for part in _GENERATED:
        for path in sorted((bundled_folder() / part).glob("*.toml")):
            checksum = zlib.crc32(path.read_bytes(), checksum)
    return updates_folder() / f"{__version__}-{checksum:08x}"


def read_update() -> Update | None:
    """Return this ftenv's update, if there is one. Raises InputError if it has been damaged."""
    if not updates_folder().exists():
        return None
    folder = own_updates_folder()
    path = folder / CURRENT_NAME
    if not path.exists():
        return None
    update = validate(read_toml(path), Update, path)
    if size_of(folder / update.slot) != update.size:
        raise InputError(f"{folder / update.slot} has changed since it was written")
    return update


def update_in_use() -> Update | None:
    """A damaged update is passed over. `ftenv update --status` tells of it, and the next update replaces it."""
    try:
        return read_update()
    except (InputError, OSError):
        return None


def size_of(folder: Path) -> int:
    size = 0
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                size += size_of(Path(entry))
            elif entry.name.endswith(".toml"):
                size += entry.stat().st_size
    return size
