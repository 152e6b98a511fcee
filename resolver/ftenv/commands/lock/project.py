"""What a project's folder says without being asked: its lists of requirements, and its Python."""

from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from ftenv.core.errors import InputError
from ftenv.core.finding import NotChecked
from ftenv.core.requirements import Requirements
from ftenv.database.packages import Packages
from ftenv.readers.requirements.formats import read_file
from ftenv.readers.requirements.pyproject import read_pyproject, required_python
from ftenv.readers.requirements.python import read_python_version

_LISTS = ("requirements.in", "requirements.txt", "environment.yml", "environment.yaml")
_UNREAD_LISTS = ("Pipfile", "pixi.toml", "setup.cfg")


def trains(pyproject: Path, packages: Packages) -> bool:
    """Return whether this is the pyproject.toml of a training project: one that needs a default package."""
    if not pyproject.exists():
        return False
    requirements = read_pyproject(pyproject, optional=True).requirements
    return any(canonicalize_name(requirement.name) in packages.default for requirement in requirements)


def projects_own(folder: Path, packages: Packages) -> str | None:
    """Return the file that has the project's requirements; or the project itself, where only building it tells them."""
    if trains(folder / "pyproject.toml", packages):
        return "pyproject.toml"
    lists = [name for name in _LISTS if (folder / name).is_file()]
    if len(lists) > 1:
        lists.sort(key=lambda name: not _can_be_locked(folder / name))
    if lists:
        return lists[0]
    if (folder / "setup.py").is_file():
        return "-e ."
    return None


def _can_be_locked(path: Path) -> bool:
    """A `pip freeze` of a conda environment cannot: it names folders of another machine."""
    try:
        return not read_file(path).missing
    except InputError:
        return False


def passed_over(folder: Path, packages: Packages) -> str | None:
    """Return what to tell a user who gets the default packages in a project that has its own."""
    if own := projects_own(folder, packages):
        return f"for this project's own: ftenv lock {own.removeprefix('-e ')}"
    if (folder / "pyproject.toml").is_file():
        return "pyproject.toml lists none of them; for its own: ftenv lock pyproject.toml, or ftenv lock ."
    for name in _UNREAD_LISTS:
        if (folder / name).is_file():
            return f"{name} is not read"
    return None


def projects_python(folders: Sequence[Path]) -> Requirements:
    """Return the limits on Python of the first pyproject.toml in `folders`, and of the first .python-version."""
    parts = []
    if pyproject := _first_file(folders, "pyproject.toml"):
        parts.append(Requirements(python=required_python(pyproject)))
    if version_file := _first_file(folders, ".python-version"):
        if limit := read_python_version(version_file):
            parts.append(Requirements(python=(limit,)))
        else:
            note = NotChecked(str(version_file), "it names no version of CPython 3")
            parts.append(Requirements(unread=(note,)))
    return Requirements.joined(parts)


def _first_file(folders: Sequence[Path], name: str) -> Path | None:
    for folder in folders:
        if (folder / name).is_file():
            return folder / name
    return None
