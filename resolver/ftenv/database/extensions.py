"""How a log names the compiled extension that is at fault: `extensions.toml`."""

from typing import Annotated

from msgspec import Meta

from ftenv.core.finding import Evidence
from ftenv.core.record import Record
from ftenv.database.folders import Folders
from ftenv.database.parsed import read_one

_NotEmpty = Annotated[str, Meta(min_length=1)]


class KernelOwners(Record, frozen=True):
    """The packages that bring CUDA kernels of their own."""

    markers: dict[str, _NotEmpty]
    """For each package, the text that names it in an error or a path. An earlier entry wins over a later one."""
    evidence: Annotated[tuple[Evidence, ...], Meta(min_length=1)]


class LibraryOwners(Record, frozen=True):
    """The packages, beside torch's companions, that have torch load a library from their folder."""

    packages: tuple[_NotEmpty, ...]
    evidence: Annotated[tuple[Evidence, ...], Meta(min_length=1)]


class Extensions(Record, frozen=True):
    kernels: KernelOwners
    libraries: LibraryOwners


def read_extensions(folders: Folders) -> Extensions:
    """Return the user's `extensions.toml` if there is one, and otherwise the bundled one."""
    return read_one(folders.file_or_bundled("extensions.toml"), Extensions)
