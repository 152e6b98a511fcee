"""Asking the driver, through NVML, what it has."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pynvml
from msgspec import Struct
from packaging.version import Version

from ftenv.core.environment import Host
from ftenv.core.finding import Finding
from ftenv.core.target import Gpu
from ftenv.system.machine import problems as _problems

T = TypeVar("T")
_MB = 2**20


class Device(Struct, frozen=True):
    index: int
    uuid: str
    gpu: Gpu | None
    """None for a card that cannot be used. It still holds its index."""
    slices: tuple["Device", ...] = ()


@dataclass
class NvmlSurvey:
    driver: str | None = None
    driver_cuda: Version | None = None
    devices: list[Device] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def survey(host: Host) -> NvmlSurvey:
    """Never raises: each failure becomes a finding, and what can still be read is read."""
    result = NvmlSurvey()
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        result.findings.append(_problems.start_failed(error.value, host))
        return result
    try:
        _Reader(result, host).read()
    finally:
        with contextlib.suppress(pynvml.NVMLError):
            pynvml.nvmlShutdown()
    return result


@dataclass(frozen=True)
class _Reader:
    result: NvmlSurvey
    host: Host

    def read(self) -> None:
        self.result.driver = self._ask(pynvml.nvmlSystemGetDriverVersion)
        if cuda := self._ask(pynvml.nvmlSystemGetCudaDriverVersion_v2):
            self.result.driver_cuda = Version(f"{cuda // 1000}.{cuda % 1000 // 10}")
        count = self._ask(pynvml.nvmlDeviceGetCount)
        if count == 0:
            self.result.findings.append(_problems.no_devices())
        for index in range(count or 0):
            try:
                device = self._device(index)
            except pynvml.NVMLError as error:
                self.result.findings.append(_problems.device_failed(index, error.value))
                device = Device(index, "", None)
            self.result.devices.append(device)

    def _ask(self, query: Callable[..., T], *arguments: Any) -> T | None:
        """The answer, or None and a finding. A lost GPU raises: nothing about it can be trusted."""
        try:
            return query(*arguments)
        except pynvml.NVMLError as error:
            if arguments and error.value == pynvml.NVML_ERROR_GPU_IS_LOST:
                raise
            self.result.findings.append(_problems.query_failed(query.__name__, error.value))
            return None

    def _device(self, index: int) -> Device:
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        pair = self._ask(pynvml.nvmlDeviceGetCudaComputeCapability, handle)
        capability = Version(f"{pair[0]}.{pair[1]}") if pair else None
        name, uuid = self._name(handle), self._ask(pynvml.nvmlDeviceGetUUID, handle) or ""
        if not _in_mig_mode(handle):
            return Device(index, uuid, Gpu(name, capability, self._memory_mb(handle)))
        # In a container the parent's memory is off limits, so only the slices are asked.
        slices = []
        for slot in range(self._ask(pynvml.nvmlDeviceGetMaxMigDeviceCount, handle) or 0):
            try:
                part = pynvml.nvmlDeviceGetMigDeviceHandleByIndex(handle, slot)
            except pynvml.NVMLError:  # an empty slot, or another container's
                continue
            gpu = Gpu(name, capability, self._memory_mb(part), mig=True)
            slices.append(Device(index, self._ask(pynvml.nvmlDeviceGetUUID, part) or "", gpu))
        self.result.findings.append(_problems.mig(index, len(slices)))
        return Device(index, uuid, slices[0].gpu if slices else None, tuple(slices))

    def _name(self, handle: Any) -> str:
        try:
            name: str | None = self._ask(pynvml.nvmlDeviceGetName, handle)
        except UnicodeDecodeError:
            self.result.findings.append(_problems.garbled_name())
            name = None
        return name or "NVIDIA GPU"

    def _memory_mb(self, handle: Any) -> int | None:
        try:
            return int(pynvml.nvmlDeviceGetMemoryInfo(handle).total) // _MB
        except pynvml.NVMLError as error:
            if error.value == pynvml.NVML_ERROR_GPU_IS_LOST:
                raise
            if error.value == pynvml.NVML_ERROR_NOT_SUPPORTED:
                self.result.findings.append(_problems.unified_memory())
                return self.host.ram_mb
            self.result.findings.append(_problems.query_failed("nvmlDeviceGetMemoryInfo", error.value))
            return None


def _in_mig_mode(handle: Any) -> bool:
    try:
        current, _pending = pynvml.nvmlDeviceGetMigMode(handle)
    except pynvml.NVMLError:  # the card or the driver has no MIG
        return False
    return bool(current == pynvml.NVML_DEVICE_MIG_ENABLE)
