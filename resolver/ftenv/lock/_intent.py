"""What the user wants locked: flags over ftenv.toml over the existing lock over the defaults."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ftenv.errors import InputError
from ftenv.indexes import Indexes, pip_settings, portable, unseen_by, uv_settings
from ftenv.inputs import (
    CONFIG_NAME,
    Resolver,
    Wanted,
    read_config,
    read_file,
    read_listed,
    read_pyproject,
    read_spec,
)
from ftenv.lock._format import LOCK_NAME, Lock, Request
from ftenv.machine import TargetFlags
from ftenv.secrets import without_login

T = TypeVar("T")

DEFAULT_PACKAGES = ("torch", "transformers", "accelerate", "peft", "trl", "datasets")
_LISTS = ("requirements.in", "requirements.txt", "environment.yml", "environment.yaml")


@dataclass(frozen=True)
class Options:
    """The command line. None means not given."""

    specs: Sequence[str] = ()
    files: Sequence[Path] = ()
    features: Sequence[str] | None = None
    flags: TargetFlags = field(default_factory=TargetFlags)
    resolver: Resolver | None = None
    torch_index: str | None = None
    folder: Path = Path()
    latest: bool | None = None
    relax: bool | None = None
    allow: Sequence[str] | None = None
    keep: str | None = None
    python: Path | None = None
    """The interpreter whose torch is kept."""
    wheel_mirror: str | None = None
    cert: str | None = None
    extras: Sequence[str] | None = None
    groups: Sequence[str] | None = None
    offline: bool = False


@dataclass(frozen=True)
class Intent:
    request: Request
    """Fit to be stored."""
    wanted: Wanted
    """Fit for a solver: absolute paths, and credentials where the user gave them."""
    torch_index: str | None
    origin: str


def gather(options: Options, previous: Request | None) -> Intent:
    folder, earlier = options.folder, previous or Request()
    specs = [spec for spec in options.specs if not is_file_name(spec)]
    files = [*map(Path, filter(is_file_name, options.specs)), *options.files]
    config_path = _config_path(files, folder)
    config = read_config(config_path)
    files = [file for file in files if file.name.lower() != CONFIG_NAME]
    origin, given, inherited = "the command line", Wanted(), Request()
    if specs or files:
        given = Wanted.joined([read_spec(spec, origin, Path()) for spec in specs])
    elif config.requirements or config.files:
        origin, given = str(config_path), read_listed(config.requirements, config_path)
        files = [config_path.parent / name for name in config.files]
    elif previous:
        origin, given = str(folder / LOCK_NAME), read_listed(previous.specs, folder / LOCK_NAME)
        files = [folder / name for name in previous.files]
        inherited = previous
    elif options.extras or options.groups or config.extras or config.groups or _trains(Path("pyproject.toml")):
        origin, files = "pyproject.toml", [Path("pyproject.toml")]
    else:
        origin = "the default packages"
        if own := projects_own(Path()):
            origin += f" (for this project's own: ftenv lock {own.removeprefix('-e ')})"

    extras = tuple(sorted(set(_first(options.extras, config.extras, inherited.extras))))
    groups = tuple(sorted(set(_first(options.groups, config.groups, inherited.groups))))
    if (options.extras or options.groups) and not any(file.suffix.lower() == ".toml" for file in files):
        raise InputError("--extra and --group choose from a pyproject.toml; name it with -r")
    wanted = Wanted.joined([given, *(read_file(file, extras, groups) for file in files)])
    if given == Wanted() and not files:
        wanted = Wanted(tuple(map(Requirement, DEFAULT_PACKAGES)))
    elif not (wanted.requirements or wanted.sources):
        raise InputError(f"there are no requirements in {', '.join(map(str, files))}")
    flags = options.flags.over(config.target).over(TargetFlags(python_version=wanted.python))
    torch_index = options.torch_index or config.torch_index or earlier.torch_index
    request = Request(
        specs=_stored(given, folder),
        files=tuple(Path(os.path.relpath(file.absolute(), folder.absolute())).as_posix() for file in files),
        features=tuple(sorted(set(_first(options.features, config.features, inherited.features)))),
        resolver=options.resolver or config.resolver or earlier.resolver,
        torch_index=torch_index and without_login(torch_index),
        requirements=_stored(wanted, folder),
        constraints=_stored(Wanted(wanted.constraints), folder),
        flags=flags if flags.names_a_gpu else flags.over(earlier.flags),
        indexes=wanted.indexes.mapped(lambda url: portable(url, folder)),
        latest=_first(options.latest, config.latest, inherited.latest),
        relax=_first(options.relax, config.relax, inherited.relax),
        allow=tuple(sorted(set(_first(options.allow, config.allow, inherited.allow)))),
        keep=options.keep or config.keep or inherited.keep,
        extras=extras,
        groups=groups,
    )
    return Intent(request, wanted, torch_index, origin)


def _first(flag: T | None, configured: T | None, inherited: T) -> T:
    return flag if flag is not None else configured if configured is not None else inherited


def stated_indexes(request: Request, folder: Path) -> Indexes:
    """The index options of the request's files, credentials included, if the files are still there."""
    try:
        files = (folder / name for name in request.files)
        return Wanted.joined([read_file(file, request.extras, request.groups) for file in files]).indexes
    except InputError:
        return Indexes()


def indexes_for(lock: Lock, folder: Path) -> Indexes:
    """What uv must be told to find the lock's packages, with the credentials from the user's settings and files."""
    settings, stated = unseen_by(uv_settings(), pip_settings()), stated_indexes(lock.request, folder)
    return settings | lock.located(folder)[0].mapped(stated.with_credentials).mapped(settings.with_credentials)


def is_file_name(spec: str) -> bool:
    """`ftenv lock requirements.txt` means the file, though it could be a package's name."""
    if spec.lower().endswith((".yml", ".yaml")):  # ruamel.yaml is a package
        return Path(spec).stem.startswith("environment") or Path(spec).is_file()
    return spec.lower().endswith((".txt", ".in", ".toml")) and "://" not in spec


def _config_path(files: Sequence[Path], folder: Path) -> Path:
    for file in files:
        if file.name.lower() == CONFIG_NAME:
            if not file.exists():
                raise InputError(f"there is no {file}")
            return file
    return folder / CONFIG_NAME if (folder / CONFIG_NAME).exists() else Path(CONFIG_NAME)


def _trains(path: Path) -> bool:
    """Whether it is the pyproject.toml of a training project."""
    requirements = read_pyproject(path, optional=True).requirements if path.exists() else ()
    return any(canonicalize_name(requirement.name) in DEFAULT_PACKAGES for requirement in requirements)


def projects_own(folder: Path) -> str | None:
    """The file that has the project's requirements; or the project itself, where only building it tells them."""
    if _trains(folder / "pyproject.toml"):
        return "pyproject.toml"
    found = [name for name in _LISTS if (folder / name).is_file()] + ["-e ."] * (folder / "setup.py").is_file()
    return next(iter(found), None)


def _stored(wanted: Wanted, folder: Path) -> tuple[str, ...]:
    named = {without_login(str(requirement)) for requirement in wanted.requirements}
    sources = {"-e " * line.startswith("-e ") + portable(line.removeprefix("-e "), folder) for line in wanted.sources}
    return tuple(sorted(named | sources))
