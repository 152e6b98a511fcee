"""Where the database's files are."""

from importlib import import_module
from pathlib import Path

from msgspec import Struct

from ftenv.core.errors import InputError

_PARTS = ("hardware", "builds", "contracts", "rules", "stacks", "symptoms", "frames", "features.toml")


def bundled_folder() -> Path:
    """The folder of the database that ships with ftenv."""
    return Path(import_module("ftenv.database.matrices").__path__[0])


class Folders(Struct, frozen=True):
    """Layers of files. A later one replaces an earlier one's file of the same name."""

    layers: tuple[Path, ...]

    @classmethod
    def of(cls, folder: Path | None) -> "Folders":
        """A folder that has hardware, builds and features is a whole database. Any other adds to the bundled one."""
        if folder is None:
            return cls((bundled_folder(),))
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder")
        present = {name for name in _PARTS if (folder / name).exists()}
        if not present:
            raise InputError(f"{folder} is not a database: it has none of {', '.join(_PARTS)}")
        return cls((folder,) if present >= {"hardware", "builds", "features.toml"} else (bundled_folder(), folder))

    def file(self, name: str) -> Path:
        paths = [layer / name for layer in self.layers]
        return next(filter(Path.exists, reversed(paths)), paths[0])

    def file_or_bundled(self, name: str) -> Path:
        """For a file that even a whole database may leave out."""
        path = self.file(name)
        return path if path.exists() else bundled_folder() / name

    def files(self, folder: str) -> list[Path]:
        found = {path.name: path for layer in self.layers for path in (layer / folder).glob("*.toml")}
        return [found[name] for name in sorted(found)]
