"""CUDA_VISIBLE_DEVICES, which NVML ignores and torch obeys."""

import re
from collections.abc import Mapping, Sequence

from ftenv.core.finding import Finding
from ftenv.core.target import Gpu
from ftenv.system.machine import problems as _problems
from ftenv.system.machine.nvml import Device


def visible(devices: Sequence[Device], variables: Mapping[str, str]) -> tuple[tuple[Gpu, ...], list[Finding]]:
    """The GPUs that a training process would see, in its order."""
    value = variables.get("CUDA_VISIBLE_DEVICES")
    if value is None or not devices:
        return _usable(devices), []
    chosen: list[Device] = []
    stopped_at = None
    for entry in filter(None, map(str.strip, value.split(","))):
        device = _named(entry, devices)
        if device is None or device in chosen:
            # An unknown entry ends the list; a repeated one voids it.
            chosen, stopped_at = ([], None) if device else (chosen, entry)
            break
        chosen.append(device)
    findings = [_problems.hidden(value, stopped_at, len(chosen))] if stopped_at or not chosen else []
    mixed = len({device.gpu.name for device in devices if device.gpu}) > 1
    by_index = value.strip()[:1].isdigit() and 0 < len(chosen) < len(devices)
    if mixed and by_index and variables.get("CUDA_DEVICE_ORDER") != "PCI_BUS_ID":
        findings.append(_problems.ambiguous_order())
    return _usable(chosen), findings


def _named(entry: str, devices: Sequence[Device]) -> Device | None:
    if entry.startswith(("GPU-", "MIG-")):
        everything = [each for device in devices for each in (device, *device.slices)]
        matches = [device for device in everything if device.uuid.startswith(entry)]
    else:
        number = re.match(r"\+?[0-9]{1,6}", entry)
        matches = [device for device in devices if number and device.index == int(number[0])]
    return matches[0] if len(matches) == 1 else None


def _usable(devices: Sequence[Device]) -> tuple[Gpu, ...]:
    return tuple(device.gpu for device in devices if device.gpu)
