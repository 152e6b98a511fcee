"""What the user wants locked: flags over ftenv.toml over the existing lock over the defaults."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace
from packaging.requirements import Requirement

from ftenv.commands.lock.project import DEFAULT_PACKAGES, passed_over, projects_python, trains
from ftenv.commands.lock.request import LockRequest
from ftenv.commands.lock.stored import stored_lines
from ftenv.core.errors import InputError
from ftenv.core.finding import NotChecked
from ftenv.core.lock import LOCK_NAME, StoredRequest
from ftenv.core.python_limit import allowed_pythons
from ftenv.core.requirements import Requirements
from ftenv.core.secrets.urls import without_login
from ftenv.core.secrets.variables import watch
from ftenv.core.target_flags import TargetFlags
from ftenv.core.urls import portable, stored_path
from ftenv.readers.config import CONFIG_NAME, read_config
from ftenv.readers.requirements.formats import read_file
from ftenv.readers.requirements.specs import read_listed, read_spec
from ftenv.system.settings.remote import fetch_text

T = TypeVar("T")


@dataclass(frozen=True)
class Intent:
    request: StoredRequest
    """Fit to be stored."""
    wanted: Requirements
    """Fit for a solver: absolute paths, and credentials where the user gave them."""
    torch_index: str | None
    origin: str


def gather(options: LockRequest, previous: StoredRequest | None) -> Intent:
    folder, earlier = options.folder, previous or StoredRequest()
    specs = [spec for spec in options.specs if not is_file_name(spec)]
    files = [*map(Path, filter(is_file_name, options.specs)), *options.files]
    config_path = _config_path(files, folder)
    config = read_config(config_path)
    files = [file for file in files if file.name.lower() != CONFIG_NAME]
    origin, given, inherited = "the command line", Requirements(), StoredRequest()
    if specs or files:
        given = Requirements.joined([read_spec(spec, origin, Path()) for spec in specs])
    elif config.requirements or config.files:
        origin, given = str(config_path), read_listed(config.requirements, config_path)
        files = [config_path.parent / name for name in config.files]
    elif previous:
        origin, given = str(folder / LOCK_NAME), read_listed(previous.specs, folder / LOCK_NAME)
        files = [folder / name for name in previous.files]
        inherited = previous
    elif options.extras or options.groups or config.extras or config.groups or trains(Path("pyproject.toml")):
        origin, files = "pyproject.toml", [Path("pyproject.toml")]
    else:
        origin = "the default packages"
        if hint := passed_over(Path()):
            origin += f" ({hint})"

    extras = tuple(sorted(set(_first(options.extras, config.extras, inherited.extras))))
    groups = tuple(sorted(set(_first(options.groups, config.groups, inherited.groups))))
    if (options.extras or options.groups) and not any(file.suffix.lower() == ".toml" for file in files):
        raise InputError("--extra and --group choose from a pyproject.toml; name it with -r")
    wanted = _wanted(given, files, extras, groups, offline=options.offline)
    project = projects_python([folder, *(file.parent for file in files), Path()])
    wanted = Requirements.joined([wanted, project])
    flags = _flags(options.flags.over(config.target), earlier.flags, wanted)
    wanted = Requirements.joined([wanted, _overruled(flags, wanted)])
    torch_index = options.torch_index or config.torch_index or earlier.torch_index
    watch(f"{torch_index} {options.wheel_mirror}")
    request = StoredRequest(
        specs=stored_lines(given, folder),
        files=tuple(_stored_file(file, folder) for file in files),
        features=tuple(sorted(set(_first(options.features, config.features, inherited.features)))),
        resolver=options.resolver or config.resolver or earlier.resolver,
        torch_index=torch_index and without_login(torch_index),
        flags=flags,
        latest=_first(options.latest, config.latest, inherited.latest),
        relax=_first(options.relax, config.relax, inherited.relax),
        allow=tuple(sorted(set(_first(options.allow, config.allow, inherited.allow)))),
        keep=options.keep or config.keep or inherited.keep,
        extras=extras,
        groups=groups,
    )
    return Intent(_with_lists(request, wanted, folder), wanted, torch_index, origin)


def own_intent(request: StoredRequest, path: Path) -> Intent:
    """What the request of the lock at `path` comes to now, with no other settings and no network."""
    files = [path.parent / name for name in request.files]
    wanted = _wanted(read_listed(request.specs, path), files, request.extras, request.groups, offline=True)
    return Intent(_with_lists(request, wanted, path.parent), wanted, request.torch_index, str(path))


def _wanted(
    given: Requirements, files: Sequence[Path], extras: Sequence[str], groups: Sequence[str], *, offline: bool
) -> Requirements:
    if given == Requirements() and not files:
        return Requirements(tuple(map(Requirement, DEFAULT_PACKAGES)))
    wanted = Requirements.joined(
        [given, *(read_file(file, extras, groups, fetch=None if offline else fetch_text) for file in files)]
    )
    if not (wanted.requirements or wanted.sources):
        raise InputError(f"there are no requirements in {', '.join(map(str, files))}")
    return wanted


def _with_lists(request: StoredRequest, wanted: Requirements, folder: Path) -> StoredRequest:
    return replace(
        request,
        requirements=stored_lines(wanted, folder),
        constraints=stored_lines(Requirements(wanted.constraints, fixed=wanted.fixed), folder),
        indexes=wanted.indexes.mapped(lambda url: portable(url, folder, wanted.fixed)),
    )


def _stored_file(file: Path, folder: Path) -> str:
    """A file that was found through an absolute --output is as much the project's as one that was named."""
    is_beside_the_lock = folder.is_absolute() and file.is_relative_to(folder)
    return stored_path(
        file.parent.resolve() / file.name, folder, is_fixed=file.is_absolute() and not is_beside_the_lock
    )


def _flags(flags: TargetFlags, earlier: TargetFlags, wanted: Requirements) -> TargetFlags:
    """Where the project allows one Python only, that is as good as a flag, and the lock's header repeats it."""
    if flags.python_version is None:
        allowed = allowed_pythons(wanted.python)
        if len(allowed) == 1:
            flags = replace(flags, python_version=allowed[0])
        elif not all(limit.allows(earlier.python_version or "") for limit in wanted.python):
            earlier = replace(earlier, python_version=None)
    return flags if flags.names_a_gpu else flags.over(earlier)


def _overruled(flags: TargetFlags, wanted: Requirements) -> Requirements:
    python = flags.python_version
    broken = [limit for limit in wanted.python if python and not limit.allows(python)]
    return Requirements(
        unread=tuple(NotChecked(f"Python {python}", f"it is locked as named, though {each.text}") for each in broken)
    )


def _first(flag: T | None, configured: T | None, inherited: T) -> T:
    return flag if flag is not None else configured if configured is not None else inherited


def is_file_name(spec: str) -> bool:
    """`ftenv lock requirements.txt` means the file, though it could be a package's name."""
    if spec.startswith("-e "):
        return False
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
