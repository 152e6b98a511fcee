"""The settings that a request leaves open: flags win over ftenv.toml, and that over the existing lock."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from ftenv.commands.lock.as_of import choose_day
from ftenv.commands.lock.request import LockRequest
from ftenv.core.finding import NotChecked
from ftenv.core.lock import StoredRequest
from ftenv.core.python_limit import PythonLimit, allowed_pythons
from ftenv.core.target_flags import TargetFlags
from ftenv.readers.config import Config, model_from

T = TypeVar("T")


def with_settings(
    request: LockRequest, config: Config, recorded: StoredRequest, *, repeats_the_lock: bool
) -> LockRequest:
    """Return `request` with every setting but the target filled in.

    The lock's resolver and torch index always carry over. The rest do only if its packages are asked for again.
    """
    inherited = recorded if repeats_the_lock else StoredRequest()
    return dataclasses.replace(
        request,
        resolver=request.resolver or config.resolver or recorded.resolver,
        torch_index=request.torch_index or config.torch_index or recorded.torch_index,
        keep=request.keep or config.keep or inherited.keep,
        latest=_first_given(request.latest, config.latest, inherited.latest),
        as_of=choose_day(request, config, inherited),
        relax=_first_given(request.relax, config.relax, inherited.relax),
        features=_sorted_once(_first_given(request.features, config.features, inherited.features)),
        allow=_sorted_once(_first_given(request.allow, config.allow, inherited.allow)),
        extras=_sorted_once(_first_given(request.extras, config.extras, inherited.extras)),
        groups=_sorted_once(_first_given(request.groups, config.groups, inherited.groups)),
    )


def with_code(
    request: LockRequest, config: Config, config_folder: Path, recorded: StoredRequest, *, repeats_the_lock: bool
) -> LockRequest:
    """Return `request` with its scripts, configs and models filled in, as they are named from the current folder."""
    inherited = recorded if repeats_the_lock else StoredRequest()
    scripts = request.scripts
    if scripts is None:
        folder = request.folder if config.scripts is None else config_folder
        scripts = [folder / name for name in _first_given(None, config.scripts, inherited.scripts)]
    configs = request.configs
    if configs is None:
        folder = request.folder if config.configs is None else config_folder
        configs = [folder / name for name in _first_given(None, config.configs, inherited.configs)]
    models = request.models
    if models is None:
        folder = request.folder if config.models is None else config_folder
        models = [model_from(name, folder) for name in _first_given(None, config.models, inherited.models)]
    return dataclasses.replace(
        request,
        scripts=tuple(dict.fromkeys(scripts)),
        configs=tuple(dict.fromkeys(configs)),
        models=tuple(dict.fromkeys(models)),
    )


def target_flags(given: TargetFlags, recorded: TargetFlags, limits: Sequence[PythonLimit]) -> TargetFlags:
    """Return the `given` flags, completed from the existing lock's unless they name a GPU of their own.

    Where the project allows one Python only, that is as good as a flag, and the lock's header repeats it.
    """
    if given.python_version is None:
        allowed = allowed_pythons(limits)
        if len(allowed) == 1:
            given = replace(given, python_version=allowed[0])
        elif not all(limit.allows(recorded.python_version or "") for limit in limits):
            recorded = replace(recorded, python_version=None)
    if given.names_a_gpu:
        return given
    return given.over(recorded)


def overruled_pythons(flags: TargetFlags, limits: Sequence[PythonLimit]) -> tuple[NotChecked, ...]:
    """Return a note for each of the project's limits on Python that the flags break."""
    python = flags.python_version
    if not python:
        return ()
    broken = [limit for limit in limits if not limit.allows(python)]
    return tuple(NotChecked(f"Python {python}", f"it is locked as named, though {limit.text}") for limit in broken)


def _first_given(flag: T | None, configured: T | None, inherited: T) -> T:
    if flag is not None:
        return flag
    if configured is not None:
        return configured
    return inherited


def _sorted_once(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted(set(names)))
