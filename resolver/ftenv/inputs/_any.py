"""A file of requirements, in whichever format its name says."""

from collections.abc import Collection
from pathlib import Path

from ftenv.errors import InputError
from ftenv.inputs._pyproject import read_pyproject
from ftenv.inputs._requirements import read_requirements
from ftenv.inputs._wanted import Wanted


def read_file(
    path: Path, extras: Collection[str] = (), groups: Collection[str] = (), *, offline: bool = False
) -> Wanted:
    if path.name in ("setup.py", "setup.cfg"):
        raise InputError(f"{path} tells its requirements only when it is built; name its folder: ftenv lock .")
    suffix = path.suffix.lower()
    if suffix in (".yml", ".yaml"):
        from ftenv.inputs._conda import read_conda

        return read_conda(path, offline=offline)
    return read_pyproject(path, extras, groups) if suffix == ".toml" else read_requirements(path, offline=offline)
