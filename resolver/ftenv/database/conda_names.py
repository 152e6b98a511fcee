"""The names that conda gives to pip's packages: `conda.toml`."""

from fnmatch import fnmatchcase

from msgspec.structs import replace

from ftenv.core.record import Record
from ftenv.database.folders import bundled_folder
from ftenv.database.packages import Packages
from ftenv.database.parsed import read_one


class CondaNames(Record, frozen=True):
    """The file explains each list. All names are normalized."""

    same_name: tuple[str, ...]
    dropped: tuple[str, ...]
    renamed: dict[str, str]

    def pip_name(self, conda_name: str) -> str | None:
        """Return pip's name for a conda package, or None if it is not known to have one."""
        if conda_name in self.renamed:
            return self.renamed[conda_name]
        return conda_name if conda_name in self.same_name else None

    def is_dropped(self, conda_name: str) -> bool:
        """Return whether a lock has no need of this conda package."""
        return any(fnmatchcase(conda_name, pattern) for pattern in self.dropped)


def load_conda_names() -> CondaNames:
    """Return the bundled table, with the core and companion packages added to `same_name`."""
    folder = bundled_folder()
    names = read_one(folder / "conda.toml", CondaNames)
    packages = read_one(folder / "packages.toml", Packages)
    return replace(names, same_name=(*packages.core, *packages.companions, *names.same_name))
