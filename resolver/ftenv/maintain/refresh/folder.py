"""The database that is being refreshed."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from ftenv.core.files import read_toml, validate
from ftenv.core.writing import write_together
from ftenv.database.folders import bundled_folder

T = TypeVar("T")


def read_settings(folder: Path, name: str, schema: type[T]) -> T:
    """Read a file that says what to refresh: the one in `folder`, or else the bundled one."""
    path = folder / name
    if not path.exists():
        path = bundled_folder() / name
    return validate(read_toml(path), schema, path)


def write_generated(files: Mapping[Path, str], folder: Path, header: str) -> None:
    """Write `files`, and remove the other files under `folder` that start with `header`."""
    write_together(files)
    others = set(folder.rglob("*.toml")) - files.keys()
    for path in others:
        if path.read_text().startswith(header):
            path.unlink()
