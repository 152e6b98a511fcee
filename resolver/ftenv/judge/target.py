"""Target flags: a machine described in words, over whatever was detected."""

import re

from msgspec.structs import replace
from packaging.version import Version

from ftenv.core.errors import InputError, suggest
from ftenv.core.target import Gpu, Target
from ftenv.core.target_flags import TargetFlags
from ftenv.database.hardware import Hardware

MAX_GPUS = 1024
_ARCHES = {"x86_64": "x86_64", "amd64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64"}


def resolve_target(flags: TargetFlags, base: Target, hardware: Hardware) -> Target:
    """`flags` applied to `base`. Naming a GPU that `base` lacks describes another machine, of which
    only the flags tell."""
    if flags.gpu is not None and flags.instance is not None:
        raise InputError("--gpu and --instance both name the GPU; give one of them")
    if flags.instance is not None:
        target = _instance(flags.instance, base, hardware)
    elif flags.gpu is not None and not flags.detects:
        target = _named(flags.gpu, base, hardware)
    else:
        target = base
    if flags.gpus is not None:
        target = replace(target, gpus=_counted(flags.gpus, target.gpus))
    if flags.driver is not None:
        driver = _checked(flags.driver, "--driver", r"[Rr]?([0-9]{3}(?:\.[0-9]{1,4}){0,2})", "550.54.14 or 550")
        target = replace(target, driver=driver, driver_cuda=None)
    if flags.arch is not None:
        if flags.arch.lower() not in _ARCHES:
            raise InputError(f"--arch must be x86_64 or aarch64, not {flags.arch!r}")
        target = replace(target, arch=_ARCHES[flags.arch.lower()])
    if flags.glibc is not None:
        target = replace(target, glibc=Version(_checked(flags.glibc, "--glibc", r"(2\.[0-9]{1,2})", "2.31")))
    if flags.python_version is not None:
        pattern = r"(3\.[0-9]{1,2}(?:\.[0-9]{1,3})?)"
        target = replace(target, python=_checked(flags.python_version, "--python-version", pattern, "3.11"))
    return target


def _checked(value: str, flag: str, pattern: str, example: str) -> str:
    found = re.fullmatch(pattern, value.strip())
    if not found:
        raise InputError(f"{flag} must be a version such as {example}, not {value!r}")
    return found[1]


def _instance(name: str, base: Target, hardware: Hardware) -> Target:
    instance = hardware.instance(name)
    if instance is None:
        hint = suggest(name, (row.name for row in hardware.instances))
        raise InputError(f"unknown instance type {name!r}.{hint} Or name its GPU with --gpu.")
    gpu, _ = _gpu(instance.gpu, hardware)
    return Target(gpus=(gpu,) * instance.count, arch=instance.arch, python=base.python)


def _named(names: str, base: Target, hardware: Hardware) -> Target:
    if names.strip().lower() == "cpu":
        return replace(base, gpus=(), driver=None, driver_cuda=None)
    gpus, arches = zip(*(_gpu(name.strip(), hardware) for name in names.split(",")), strict=True)
    model = hardware.gpu(names) if len(gpus) == 1 else None
    local = tuple(gpu for gpu in base.gpus or () if model and hardware.gpu(gpu.name) == model)
    if local:
        return replace(base, gpus=local)
    return Target(gpus=gpus, arch=next(filter(None, arches), "x86_64"), python=base.python)


def _gpu(name: str, hardware: Hardware) -> tuple[Gpu, str | None]:
    """The GPU, and its host's architecture if it has only one."""
    if found := re.fullmatch(r"sm_?([0-9]{1,2})([0-9])[af]?|([0-9]{1,2})\.([0-9])", name.lower()):
        major, minor = filter(None, found.groups())
        capability = Version(f"{major}.{minor}")
        if hardware.family(capability):
            return Gpu(f"sm_{major}{minor}", capability), None
    elif model := hardware.gpu(name):
        return Gpu(
            name if name.isprintable() and len(name) > len(model.name) else model.name, model.capability
        ), model.arch
    hint = suggest(name, (gpu.name for gpu in hardware.gpus))
    raise InputError(f"unknown GPU {name!r}.{hint} A compute capability such as sm_90 also works, as does cpu.")


def _counted(count: int, gpus: tuple[Gpu, ...] | None) -> tuple[Gpu, ...]:
    if not 1 <= count <= MAX_GPUS:
        raise InputError(f"--gpus must be from 1 to {MAX_GPUS}; for no GPU, say --gpu cpu")
    if not gpus:
        raise InputError("--gpus counts GPUs, and there is none to count; name one with --gpu")
    return tuple(gpus[index % len(gpus)] for index in range(count))
