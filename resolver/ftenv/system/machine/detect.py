"""Describes this machine as a target."""

import os
import re

from msgspec.structs import replace

from ftenv.core.machine import Machine
from ftenv.core.target import Gpu, Target
from ftenv.database.hardware import Hardware
from ftenv.system.machine.amd import amd_gpus
from ftenv.system.machine.host import detect_arch, detect_glibc, detect_host


def detect_machine(hardware: Hardware) -> Machine:
    """Return this machine as a training process would see it, with a finding for whatever could not be read."""
    # NVML's binding is slow to import, and explain and --report do without it.
    from ftenv.system.machine.nvml import survey_driver
    from ftenv.system.machine.visible import visible_gpus

    host = detect_host()
    survey = survey_driver(host)
    gpus, visibility_findings = visible_gpus(survey.devices, os.environ)
    driver = re.match(r"[0-9]{3}(\.[0-9]+){0,2}", survey.driver or "")
    target = Target(
        gpus=tuple(_with_capability(gpu, hardware) for gpu in gpus),
        driver=driver[0] if driver else None,
        driver_cuda=survey.driver_cuda,
        arch=detect_arch(),
        glibc=detect_glibc(),
    )
    findings = dict.fromkeys([*survey.findings, *visibility_findings])  # several GPUs may give the same one
    return Machine(target=target, host=host, findings=tuple(findings), amd_gpus=amd_gpus(os.environ))


def _with_capability(gpu: Gpu, hardware: Hardware) -> Gpu:
    """Take the capability from the table of models if the driver did not tell it."""
    if gpu.capability:
        return gpu
    model = hardware.gpu(gpu.name)
    if model is None:
        return gpu
    return replace(gpu, capability=model.capability)
