"""The machine that a lock is for."""

import platform
import sys
from collections.abc import Sequence

from msgspec.structs import replace
from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.core.finding import Finding
from ftenv.core.python_limit import PythonLimit, nearest_python
from ftenv.core.target import Target
from ftenv.core.target_flags import NAME_A_TARGET, TargetFlags
from ftenv.core.versions import minor
from ftenv.database.hardware import Hardware
from ftenv.judge.target import refuse_amd, resolve_target
from ftenv.system.interpreters.find import activated_python
from ftenv.system.interpreters.interpreter import inspect_interpreter
from ftenv.system.machine.detect import detect_machine

DEFAULT_GLIBC = Version("2.28")  # RHEL 8, Debian 10 and Ubuntu 20.04 have at least this


def choose_target(
    flags: TargetFlags, previous: Target | None, hardware: Hardware, limits: Sequence[PythonLimit], *, own_python: bool
) -> tuple[Target, tuple[Finding, ...]]:
    """Return the target, and what detection noticed if it is this machine.

    What `flags` leave open comes from this machine, or from the `previous` lock's target if there is no GPU here.
    `own_python` is for a solver that can solve only for the Python that it runs on.
    """
    machine = detect_machine(hardware)
    base = machine.target
    if sys.platform != "linux":  # locks are for Linux, so another system's CPU says nothing about the target's
        base = replace(base, arch=None)
    if not flags.names_a_gpu and not base.gpus:
        if previous is None:
            refuse_amd(machine.amd_target)
            raise InputError(
                f"no usable GPU was found here, so there is nothing to lock for. {NAME_A_TARGET} "
                "To train on the CPU, say --gpu cpu.",
                machine.findings,
            )
        base = previous

    python = previous.python if previous and not own_python else None
    if flags.python_version is None:
        python = nearest_python(python or _local_python(own_python=own_python), limits)
    target = target_from(flags, replace(base, python=python), hardware)

    is_this_machine = not flags.names_a_gpu and machine.target.gpus
    noticed = machine.findings if is_this_machine else ()
    return target, noticed


def _local_python(*, own_python: bool) -> str:
    """Return the version of the activated environment's Python, or else of ftenv's own."""
    activated = None if own_python else activated_python()
    if activated:
        return inspect_interpreter(activated).python
    return platform.python_version()


def target_from(flags: TargetFlags, base: Target, hardware: Hardware) -> Target:
    """Return `base` as `flags` change it, with defaults for everything that a solver needs."""
    target = resolve_target(flags, base, hardware)
    refuse_amd(target)
    for gpu in target.gpus or ():
        if gpu.capability is None:
            raise InputError(f"the compute capability of {gpu.name} is not known; name it, as in --gpu sm_90")
    return replace(
        target,
        arch=target.arch or "x86_64",
        glibc=target.glibc or DEFAULT_GLIBC,
        python=target.python and minor(target.python),
    )
