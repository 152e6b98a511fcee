"""A matrix file: the images that a team keeps, as targets times flavors."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, field

from ftenv.core.errors import InputError, suggest
from ftenv.core.files import read_versioned_toml, validate
from ftenv.core.record import Record
from ftenv.core.secrets.text import holds_secret
from ftenv.core.target import Target
from ftenv.core.target_flags import TargetFlags
from ftenv.database.database import Database
from ftenv.judge.target import resolve_target
from ftenv.readers.config import Config
from ftenv.system.containers.names import checked_reference, checked_tag

MAX_IMAGES = 256  # also the most jobs that GitHub fans out to
_Name = Annotated[str, Meta(pattern=r"\A[a-z0-9][a-z0-9._-]{0,49}\Z")]


class _Flavor(Record, frozen=True):
    requirements: tuple[str, ...] = ()
    features: tuple[str, ...] = field(default=(), name="with")
    allow: tuple[str, ...] = ()
    keep: str | None = None
    base: str | None = None


class _File(Record, frozen=True):
    repository: str
    requirements: Annotated[tuple[str, ...], Meta(min_length=1)]
    targets: Annotated[dict[_Name, TargetFlags], Meta(min_length=1)]
    flavors: Annotated[dict[_Name, _Flavor], Meta(min_length=1)]
    format: Literal[1] = 1
    exclude: tuple[str, ...] = ()
    base: str | None = None


@dataclass(frozen=True)
class Cell:
    name: str
    tag: str
    config: Config
    base: str | None
    home: Path
    """The folder that its relative paths start from."""


def read_matrix(path: Path, database: Database, repository: str | None, only: list[str]) -> list[Cell]:
    """Raises for any mistake in the file, so that none shows only after an hour of building."""
    file = validate(read_versioned_toml(path, newest=1), _File, path)
    if len(file.targets) * len(file.flavors) > MAX_IMAGES:
        raise InputError(f"{path} has more than the limit of {MAX_IMAGES} images")
    cells: dict[str, Cell] = {}
    for target_name, target in file.targets.items():
        for flavor_name, flavor in file.flavors.items():
            name, base = f"{target_name}-{flavor_name}", flavor.base or file.base
            try:
                if name in cells:
                    raise InputError("two images have this name")
                if not (target.names_a_gpu and target.python_version):
                    raise InputError("a target needs gpu or instance, and python-version, to be the same on any runner")
                resolve_target(target, Target(), database.hardware)
                database.features.expand(flavor.features)
                tag = checked_tag(f"{repository or file.repository}:{name}", "the repository")
                requirements = (*file.requirements, *flavor.requirements)
                if any(map(holds_secret, requirements)):
                    raise InputError("a requirement holds a secret, which its lock would publish; write ${VARIABLE}")
                config = Config(
                    requirements=requirements,
                    features=flavor.features,
                    allow=flavor.allow,
                    keep=flavor.keep,
                    target=target,
                )
                cells[name] = Cell(name, tag, config, base and checked_reference(base, "base"), path.parent)
            except InputError as error:
                raise InputError(f"{path}, image {name}: {error}") from None
    for name in (*file.exclude, *only):
        if name not in cells or (name in only and name in file.exclude):
            raise InputError(f"{path} has no image {name!r}.{suggest(name, cells.keys() - {name})}")
    chosen = [cell for name, cell in cells.items() if name not in file.exclude and name in (only or cells)]
    if not chosen:
        raise InputError(f"{path} excludes every image")
    return chosen
