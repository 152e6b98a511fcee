"""The database that is being refreshed."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from ftenv.core.files import read_toml, validate
from ftenv.core.writing import write_together
from ftenv.database.folders import bundled_folder

T = TypeVar("T")


def setting(folder: Path, name: str, schema: type[T]) -> T:
    """An edited file that says what to read: `folder`'s, else the bundled one."""
    path = (folder if (folder / name).exists() else bundled_folder()) / name
    return validate(read_toml(path), schema, path)


def write_generated(files: Mapping[Path, str], folder: Path, header: str) -> None:
    """Also removes the other files under `folder` that start with `header`."""
    write_together(files)
    for stale in set(folder.rglob("*.toml")) - files.keys():
        if stale.read_text().startswith(header):
            stale.unlink()
