"""What the probe prints."""

from ftenv.core.record import Record


class FoundPackage(Record, frozen=True):
    name: str
    version: str
    site: str
    stamp: str = ""
    """The text of the package's version.py."""
    direct_url: str = ""
    """The text of its direct_url.json."""
    developed: bool = False
    """Whether `setup.py develop` installed it, from the folder `site`."""
    requires: tuple[str, ...] = ()
    damaged: dict[str, bool] = {}  # noqa: RUF012


class Library(Record, frozen=True):
    needed: tuple[str, ...] = ()
    rpath: tuple[str, ...] = ()
    runpath: tuple[str, ...] = ()


class Rival(Record, frozen=True):
    folder: str
    file: str
    """Its name once links are followed, which ends in its version."""


class Linking(Record, frozen=True):
    libraries: dict[str, Library]
    rivals: dict[str, Rival]
    preloads: tuple[str, ...]


class Answer(Record, frozen=True):
    python: str
    packages: tuple[FoundPackage, ...]
    prefix: str = ""
    markers: dict[str, str] = {}  # noqa: RUF012
    linking: Linking | None = None
