"""A matrix file: the images that a team keeps, as targets times flavors."""

from collections.abc import Mapping, Sequence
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
from ftenv.judge.target import refuse_amd, resolve_target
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


class _MatrixFile(Record, frozen=True):
    repository: str
    requirements: Annotated[tuple[str, ...], Meta(min_length=1)]
    targets: Annotated[dict[_Name, TargetFlags], Meta(min_length=1)]
    flavors: Annotated[dict[_Name, _Flavor], Meta(min_length=1)]
    format: Literal[1] = 1
    exclude: tuple[str, ...] = ()
    base: str | None = None


@dataclass(frozen=True)
class Cell:
    """One image of a matrix: one flavor for one target."""

    name: str
    tag: str
    config: Config
    base: str | None
    home: Path
    """The folder that its relative paths start from."""


def read_matrix(path: Path, database: Database, repository: str | None, only: Sequence[str]) -> list[Cell]:
    """Return the images to build: those named in `only`, or else all that the file does not exclude.

    Any mistake in the file is raised here, so that none shows only after an hour of building.
    """
    file = validate(read_versioned_toml(path, newest=1), _MatrixFile, path)
    if len(file.targets) * len(file.flavors) > MAX_IMAGES:
        raise InputError(f"{path} has more than the limit of {MAX_IMAGES} images")

    cells: dict[str, Cell] = {}
    for target_name, target in file.targets.items():
        for flavor_name, flavor in file.flavors.items():
            name = f"{target_name}-{flavor_name}"
            try:
                if name in cells:
                    raise InputError("two images have this name")
                _check_target(target, database)
                database.features.expand(flavor.features)  # which raises for an unknown one
                base = flavor.base or file.base
                cells[name] = Cell(
                    name=name,
                    tag=checked_tag(f"{repository or file.repository}:{name}", "the repository"),
                    config=_config(file, flavor, target),
                    base=checked_reference(base, "base") if base else None,
                    home=path.parent,
                )
            except InputError as error:
                raise InputError(f"{path}, image {name}: {error}") from None
    return _chosen(cells, file.exclude, only, path)


def _check_target(target: TargetFlags, database: Database) -> None:
    if not (target.names_a_gpu and target.python_version):
        raise InputError("a target needs gpu or instance, and python-version, to be the same on any runner")
    refuse_amd(resolve_target(target, Target(), database.hardware))  # which also raises for an unknown GPU or instance


def _config(file: _MatrixFile, flavor: _Flavor, target: TargetFlags) -> Config:
    """Return the ftenv.toml of one image."""
    requirements = (*file.requirements, *flavor.requirements)
    if any(holds_secret(requirement) for requirement in requirements):
        raise InputError("a requirement holds a secret, which its lock would publish; write ${VARIABLE}")
    return Config(
        requirements=requirements,
        features=flavor.features,
        allow=flavor.allow,
        keep=flavor.keep,
        target=target,
    )


def _chosen(cells: Mapping[str, Cell], excluded: Sequence[str], only: Sequence[str], path: Path) -> list[Cell]:
    for name in (*excluded, *only):
        is_asked_for_but_excluded = name in only and name in excluded
        if name not in cells or is_asked_for_but_excluded:
            hint = suggest(name, cells.keys() - {name})
            raise InputError(f"{path} has no image {name!r}.{hint}")

    chosen = [cell for cell in cells.values() if cell.name not in excluded]
    if only:
        chosen = [cell for cell in chosen if cell.name in only]
    if not chosen:
        raise InputError(f"{path} excludes every image")
    return chosen
