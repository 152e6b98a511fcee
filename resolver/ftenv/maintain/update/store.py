"""Changing the update in the user's data folder. Until the last step, the old data stays in use."""

import datetime
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import tomlkit

from ftenv.core.errors import InputError
from ftenv.core.record import to_data
from ftenv.core.writing import drafts_of, exclusive, write_together
from ftenv.database.folders import Folders
from ftenv.database.stamp import digest_of
from ftenv.database.updates import (
    CURRENT_NAME,
    Slot,
    Update,
    UpdateOrigin,
    own_updates_folder,
    read_update,
    size_of,
    update_in_use,
    updates_folder,
)


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """A second update waits for the first, and then starts from its result."""
    with exclusive(updates_folder()):
        yield


def verified_update() -> Update | None:
    """Return the update, if there is one. Raises InputError if any byte of it has changed."""
    try:
        update = read_update()
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    if update and _digest(update.folder) != update.digest:
        raise InputError(f"{update.folder} has changed since it was written")
    return update


def swap_in(files: Mapping[Path, str], origin: UpdateOrigin, check: Callable[[Path], None]) -> None:
    """Write the files beside the update in use, and use them instead unless `check` raises for their folder."""
    in_use = update_in_use()
    slot: Slot = "b" if in_use and in_use.slot == "a" else "a"
    own = own_updates_folder()
    folder = own / slot
    current = own / CURRENT_NAME
    if not in_use:  # it may name a damaged update in this very slot
        current.unlink(missing_ok=True)
    for draft in drafts_of(current):
        draft.unlink()
    _remove(folder)
    try:
        write_together({folder / name: text for name, text in files.items()})
        check(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    update = Update(slot, origin, datetime.date.today(), size_of(folder), _digest(folder))
    write_together({current: tomlkit.dumps(to_data(update))})


def remove_updates() -> None:
    """Remove those of every ftenv. Each goes out of use before its first file does."""
    for folder in update_folders():
        (folder / CURRENT_NAME).unlink(missing_ok=True)
        _remove(folder)


def update_folders() -> list[Path]:
    """Return the folder of each ftenv that has been updated. Anything else that lies there is not ftenv's."""
    return sorted(path for path in updates_folder().glob(f"[0-9]*-{'[0-9a-f]' * 8}") if path.is_dir())


def _digest(folder: Path) -> str:
    return digest_of(Folders((folder,)).all_files())


def _remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
