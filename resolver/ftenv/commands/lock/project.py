"""What a project's folder says without being asked: its lists of requirements, and its Python."""

from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from ftenv.core.finding import NotChecked
from ftenv.core.requirements import Requirements
from ftenv.readers.requirements.pyproject import read_pyproject, required_python
from ftenv.readers.requirements.python import read_python_version

DEFAULT_PACKAGES = ("torch", "transformers", "accelerate", "peft", "trl", "datasets")
_LISTS = ("requirements.in", "requirements.txt", "environment.yml", "environment.yaml")


def trains(path: Path) -> bool:
    """Whether it is the pyproject.toml of a training project."""
    requirements = read_pyproject(path, optional=True).requirements if path.exists() else ()
    return any(canonicalize_name(requirement.name) in DEFAULT_PACKAGES for requirement in requirements)


def projects_own(folder: Path) -> str | None:
    """The file that has the project's requirements; or the project itself, where only building it tells them."""
    if trains(folder / "pyproject.toml"):
        return "pyproject.toml"
    found = [name for name in _LISTS if (folder / name).is_file()]
    if found:
        return found[0]
    return "-e ." if (folder / "setup.py").is_file() else None


def passed_over(folder: Path) -> str | None:
    """What to tell a user who gets the default packages in a project that has its own."""
    if own := projects_own(folder):
        return f"for this project's own: ftenv lock {own.removeprefix('-e ')}"
    pyproject = folder / "pyproject.toml"
    if pyproject.is_file():
        return "pyproject.toml lists none of them; for its own: ftenv lock pyproject.toml, or ftenv lock ."
    unread = [name for name in ("Pipfile", "pixi.toml", "setup.cfg") if (folder / name).is_file()]
    return f"{unread[0]} is not read" if unread else None


def projects_python(folders: Sequence[Path]) -> Requirements:
    """From the first .python-version in `folders`, and the first pyproject.toml."""
    parts = []
    if pyproject := _first(folders, "pyproject.toml"):
        parts.append(Requirements(python=required_python(pyproject)))
    if chosen := _first(folders, ".python-version"):
        if limit := read_python_version(chosen):
            parts.append(Requirements(python=(limit,)))
        else:
            parts.append(Requirements(unread=(NotChecked(str(chosen), "it names no version of CPython 3"),)))
    return Requirements.joined(parts)


def _first(folders: Sequence[Path], name: str) -> Path | None:
    return next((folder / name for folder in folders if (folder / name).is_file()), None)
