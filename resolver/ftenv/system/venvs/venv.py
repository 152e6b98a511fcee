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
from ftenv.system.solvers.uv import run_uv

_CONFIG = "pyvenv.cfg"
# In that file, it goes when another tool makes the environment anew.
_MADE_BY_FTENV = "made-by = ftenv"
_UNFINISHED = ".ftenv-unfinished"
_FOR_THE_WHOLE_FOLDER = (".gitignore", "CACHEDIR.TAG")  # with which uv tells git and backups to pass over it
_USUAL = {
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


@dataclass(frozen=True)
class Installed:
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
    def is_ftenvs(self) -> bool:
        return is_marked(self.folder / _CONFIG, _MADE_BY_FTENV)

    @property
    def unfinished(self) -> Path:
        """While it exists, a package may have its metadata and lack some files, which uv would take for installed."""
        return self.folder / _UNFINISHED

    @property
    def sites(self) -> list[Path]:
        return sorted(self.folder.glob("lib/python3*/site-packages"))

    def installed(self) -> list[Installed]:
        """Read from its files, since its interpreter may be gone."""
        found = []
        for distribution in self._distributions():
            with suppress(OSError, ValueError):
                fields = distribution.metadata.json
                origin = origin_from(distribution.read_text("direct_url.json") or "")
                if "name" in fields:
                    name, version = str(fields["name"]), str(fields.get("version", ""))
                    found.append(Installed(canonicalize_name(name), version, origin))
        for site in self.sites:
            for link in site.glob("*.egg-link"):  # of `setup.py develop`
                project = link.read_text(encoding="utf-8", errors="replace").partition("\n")[0]
                origin = Origin((site / project).as_uri(), editable=True)
                found.append(Installed(canonicalize_name(link.stem), "", origin))
        return sorted(found, key=lambda each: each.name)

    def make(self, python: str) -> None:
        """Makes it anew. Of what is there, only the environment's own parts go."""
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
        patterns = ("*.dist-info", "*.egg-info", "*.egg/EGG-INFO")
        folders = [folder for site in self.sites for pattern in patterns for folder in site.glob(pattern)]
        return list(map(metadata.Distribution.at, folders))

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
        """The commands, headers and data that its record lists, where they are in the environment's usual folders."""
        listed = re.findall(r"^(\.\./[^,\n]*),", distribution.read_text("RECORD") or "", re.MULTILINE)
        files = {Path(os.path.normpath(str(distribution.locate_file(name)))) for name in listed}
        usual = [self.folder / name for name in ("bin", "etc", "include", "share")]
        return [file for file in files if file.is_file() and any(map(file.is_relative_to, usual))]

    def _is_shared(self) -> bool:
        """Whether uv may not make it in place, since it would write its own .gitignore over the user's."""
        ignore = self.folder / ".gitignore"
        if ignore.exists() and not is_marked(ignore, r"\A(#.*\n)*\*\s*\Z"):
            return True
        return any(entry.name not in _USUAL for entry in self.folder.iterdir())

    def _move_in(self, draft: Path) -> None:
        for source in sorted(draft.rglob("*")):
            destination = self.folder / source.relative_to(draft)
            if source.name in _FOR_THE_WHOLE_FOLDER or os.path.lexists(destination):
                continue
            if source.is_dir() and not source.is_symlink():
                destination.mkdir()
            else:
                shutil.copy(source, destination, follow_symlinks=False)
