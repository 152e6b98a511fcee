"""Reads a file of requirements, in whichever format its name says."""

from collections.abc import Collection
from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.core.requirements import Requirements
from ftenv.readers.requirements.pip_file import Fetch, read_requirements
from ftenv.readers.requirements.pyproject import read_pyproject


def read_file(
    path: Path, extras: Collection[str] = (), groups: Collection[str] = (), *, fetch: Fetch | None = None
) -> Requirements:
    """Return what the file asks for. `extras` and `groups` apply only to a pyproject.toml."""
    if path.name in ("setup.py", "setup.cfg"):
        raise InputError(f"{path} tells its requirements only when it is built; name its folder: ftenv lock .")
    suffix = path.suffix.lower()
    if suffix in (".yml", ".yaml"):
        # Imported here, so that the other formats do not wait for the YAML parser to load.
        from ftenv.readers.requirements.conda import read_conda

        return read_conda(path, fetch=fetch)
    if suffix == ".ipynb":
        from ftenv.readers.requirements.notebook import read_installs

        return read_installs(path, fetch=fetch)
    if suffix == ".toml":
        return read_pyproject(path, extras, groups)
    return read_requirements(path, fetch=fetch)
