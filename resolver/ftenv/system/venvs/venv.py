"""A virtual environment's folder, which may hold the user's files too: `python -m venv .` makes a project one."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.utils import canonicalize_name

from ftenv.core.installation import Origin
from ftenv.core.writing import BUSY_NAME, is_marked
from ftenv.system.interpreters.find import venv_python
from ftenv.system.interpreters.origins import origin_from
from ftenv.system.solvers.uv_process import run_uv

_CONFIG = "pyvenv.cfg"
# In that file, it goes when another tool makes the environment anew.
_MADE_BY_FTENV = "made-by = ftenv"
_UNFINISHED = ".ftenv-unfinished"
_FOR_THE_WHOLE_FOLDER = (".gitignore", "CACHEDIR.TAG")  # with which uv tells git and backups to pass over it
_USUAL_ENTRIES = {
    _CONFIG,
    _UNFINISHED,
    BUSY_NAME,
    *_FOR_THE_WHOLE_FOLDER,
    ".lock",
    "bin",
    "etc",
    "include",
    "lib",
    "lib64",
    "share",
}
_LAUNCHERS = re.compile(
    r"python(3(\.\d+t?)?)?|\U0001d70bthon|[Aa]ctivate(\.(bat|csh|fish|nu|ps1|xsh)|_this\.py)?|(deactivate|pydoc)\.bat"
)
_METADATA_FOLDERS = ("*.dist-info", "*.egg-info", "*.egg/EGG-INFO")
_RECORDED_OUTSIDE_SITE = re.compile(r"^(\.\./[^,\n]*),", re.MULTILINE)
_IGNORES_EVERYTHING = r"\A(#.*\n)*\*\s*\Z"  # the .gitignore that uv and venv write


@dataclass(frozen=True)
class Installed:
    """A package in an environment."""

    name: str
    version: str
    origin: Origin | None

    def __str__(self) -> str:
        named = f"{self.name} {self.version}".strip()
        return f"{named} ({self.origin})" if self.origin else named


@dataclass(frozen=True)
class Venv:
    folder: Path

    @property
    def python(self) -> Path:
        return venv_python(self.folder)

    @property
    def exists(self) -> bool:
        return (self.folder / _CONFIG).exists()

    @property
    def is_empty(self) -> bool:
        return all(entry.name == BUSY_NAME for entry in self.folder.iterdir())

    @property
    def is_made_by_ftenv(self) -> bool:
        return is_marked(self.folder / _CONFIG, _MADE_BY_FTENV)

    @property
    def unfinished(self) -> Path:
        """The file that marks an install in progress.

        While it exists, a package may have its metadata and lack some files, which uv would take for installed.
        """
        return self.folder / _UNFINISHED

    @property
    def sites(self) -> list[Path]:
        return sorted(self.folder.glob("lib/python3*/site-packages"))

    def installed(self) -> list[Installed]:
        """Return its packages, sorted by name. They are read from its files, since its interpreter may be gone."""
        packages = []
        for distribution in self._distributions():
            if package := _package_of(distribution):
                packages.append(package)
        for site in self.sites:
            packages += [_package_linked_by(link) for link in site.glob("*.egg-link")]
        return sorted(packages, key=lambda package: package.name)

    def make(self, python: str) -> None:
        """Make it anew. Of what is there, only the environment's own parts go."""
        self.unfinished.touch()
        self._remove_own_parts()
        command = ["venv", "--quiet", "--no-project", f"--python={python}", "--allow-existing"]
        if self._is_shared():
            with TemporaryDirectory(prefix="ftenv-") as scratch:
                run_uv([*command, "--relocatable", f"--prompt={self.folder.name}", scratch])
                self._move_in(Path(scratch))
        else:
            run_uv([*command, str(self.folder)])
        with (self.folder / _CONFIG).open("a", encoding="utf-8") as config:
            config.write(f"{_MADE_BY_FTENV}\n")

    def _distributions(self) -> list[metadata.Distribution]:
        distributions: list[metadata.Distribution] = []
        for site in self.sites:
            for pattern in _METADATA_FOLDERS:
                distributions += [metadata.Distribution.at(folder) for folder in site.glob(pattern)]
        return distributions

    def _remove_own_parts(self) -> None:
        for distribution in self._distributions():
            for file in self._files_outside_site(distribution):
                file.unlink()
        for site in self.sites:
            if site.is_symlink():
                site.unlink()
            else:
                shutil.rmtree(site)
            with suppress(OSError):  # unless something else is in it
                site.parent.rmdir()
        for file in self.python.parent.glob("*"):
            if _LAUNCHERS.fullmatch(file.name) and not file.is_dir():
                file.unlink()
        (self.folder / _CONFIG).unlink(missing_ok=True)

    def _files_outside_site(self, distribution: metadata.Distribution) -> list[Path]:
        """Return the commands, headers and data that its record lists, if they are in the usual folders."""
        usual_folders = [self.folder / name for name in ("bin", "etc", "include", "share")]
        record = distribution.read_text("RECORD") or ""
        files = set()
        for name in _RECORDED_OUTSIDE_SITE.findall(record):
            file = Path(os.path.normpath(str(distribution.locate_file(name))))
            if file.is_file() and any(file.is_relative_to(folder) for folder in usual_folders):
                files.add(file)
        return sorted(files)

    def _is_shared(self) -> bool:
        """Return whether the user has files in it. If so, uv may not make it in place: it writes a .gitignore."""
        ignore = self.folder / ".gitignore"
        if ignore.exists() and not is_marked(ignore, _IGNORES_EVERYTHING):
            return True
        return any(entry.name not in _USUAL_ENTRIES for entry in self.folder.iterdir())

    def _move_in(self, draft: Path) -> None:
        """Copy the environment at `draft` into the folder, without replacing anything."""
        for source in sorted(draft.rglob("*")):
            destination = self.folder / source.relative_to(draft)
            if source.name in _FOR_THE_WHOLE_FOLDER or os.path.lexists(destination):
                continue
            if source.is_dir() and not source.is_symlink():
                destination.mkdir()
            else:
                shutil.copy(source, destination, follow_symlinks=False)


def _package_of(distribution: metadata.Distribution) -> Installed | None:
    """Return the package that the metadata describes, or None if it is damaged."""
    try:
        fields = distribution.metadata.json
        origin = origin_from(distribution.read_text("direct_url.json") or "")
    except (OSError, ValueError):
        return None
    if "name" not in fields:
        return None
    name = canonicalize_name(str(fields["name"]))
    return Installed(name, version=str(fields.get("version", "")), origin=origin)


def _package_linked_by(egg_link: Path) -> Installed:
    """Return the package that `setup.py develop` installed. The link's first line is its folder."""
    project = egg_link.read_text(encoding="utf-8", errors="replace").partition("\n")[0]
    origin = Origin((egg_link.parent / project).as_uri(), editable=True)
    return Installed(canonicalize_name(egg_link.stem), version="", origin=origin)
