"""What an installed package that the database lacks needs of the stack, by its own source."""

from dataclasses import dataclass
from pathlib import Path

from ftenv.core.code import CodeNeeds


@dataclass(frozen=True)
class InstalledCode:
    package: str
    tops: tuple[Path, ...]
    """The folder or the file of each of its top modules."""
    needs: CodeNeeds
    """A contract is sure if importing the package gets to it."""


def file_among(path: str, tops: tuple[Path, ...]) -> Path | None:
    """Return the file in `tops` that a frame names. The run may have seen the same environment under another path."""
    path = path.replace("\\", "/")
    _, is_installed, in_site = path.rpartition("-packages/")
    for top in tops:
        file = top.parent / in_site if is_installed else Path(path)
        if file.is_relative_to(top) and ".." not in file.parts:
            return file
    return None
