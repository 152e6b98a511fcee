"""This machine, as a target."""

import os
import re

from msgspec.structs import replace

from ftenv.core.machine import Machine
from ftenv.core.target import Gpu, Target
from ftenv.database.hardware import Hardware
from ftenv.system.machine import host as _host


def detect_machine(hardware: Hardware) -> Machine:
    # NVML's binding is slow to import, and explain and --report do without it.
    from ftenv.system.machine.nvml import survey
    from ftenv.system.machine.visible import visible

    host = _host.host()
    nvml = survey(host)
    gpus, notes = visible(nvml.devices, os.environ)
    driver = re.match(r"[0-9]{3}(\.[0-9]+){0,2}", nvml.driver or "")
    target = Target(
        gpus=tuple(_with_capability(gpu, hardware) for gpu in gpus),
        driver=driver[0] if driver else None,
        driver_cuda=nvml.driver_cuda,
        arch=_host.arch(),
        glibc=_host.glibc(),
    )
    return Machine(target, host, tuple(dict.fromkeys([*nvml.findings, *notes])))


def _with_capability(gpu: Gpu, hardware: Hardware) -> Gpu:
    model = None if gpu.capability else hardware.gpu(gpu.name)
    return replace(gpu, capability=model.capability) if model else gpu
