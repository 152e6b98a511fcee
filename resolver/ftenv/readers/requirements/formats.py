"""A file of requirements, in whichever format its name says."""

from collections.abc import Collection
from pathlib import Path

from ftenv.core.errors import InputError
from ftenv.core.requirements import Requirements
from ftenv.readers.requirements.pip_file import Fetch, read_requirements
from ftenv.readers.requirements.pyproject import read_pyproject


def read_file(
    path: Path, extras: Collection[str] = (), groups: Collection[str] = (), *, fetch: Fetch | None = None
) -> Requirements:
    if path.name in ("setup.py", "setup.cfg"):
        raise InputError(f"{path} tells its requirements only when it is built; name its folder: ftenv lock .")
    suffix = path.suffix.lower()
    if suffix in (".yml", ".yaml"):
        from ftenv.readers.requirements.conda import read_conda

        return read_conda(path, fetch=fetch)
    return read_pyproject(path, extras, groups) if suffix == ".toml" else read_requirements(path, fetch=fetch)
