"""The machine that a stack must run on."""

from collections import Counter
from typing import Annotated, Literal

from msgspec import Meta
from packaging.version import Version

from ftenv.core.record import Record

Arch = Literal["x86_64", "aarch64"]
# Text, because NVIDIA's leading zeros (535.183.01) do not survive as a Version.
Driver = Annotated[str, Meta(pattern=r"\A[0-9]{3}(\.[0-9]{1,4}){0,2}\Z")]


class Gpu(Record, frozen=True):
    name: str
    capability: Version | None = None
    memory_mb: int | None = None
    mig: bool = False


class Target(Record, frozen=True):
    """None means unknown. An empty `gpus` means known to have none."""

    gpus: tuple[Gpu, ...] | None = None
    driver: Driver | None = None
    driver_cuda: Version | None = None
    """The CUDA version of the loaded libcuda. Under cuda-compat it is newer than the driver's own."""
    arch: str | None = None
    glibc: Version | None = None
    python: Annotated[str, Meta(pattern=r"\A[0-9]+\.[0-9]+(\.[0-9]+)?\Z")] | None = None

    @property
    def models(self) -> dict[Version, str]:
        """Each distinct known capability, with the name of a GPU that has it."""
        return {gpu.capability: gpu.name for gpu in reversed(self.gpus or ()) if gpu.capability}

    @property
    def markers(self) -> dict[str, str]:
        """What a requirement's marker sees there."""
        python = self.python or ""
        return {
            "implementation_name": "cpython",
            "os_name": "posix",
            "platform_machine": self.arch or "",
            "platform_python_implementation": "CPython",
            "platform_system": "Linux",
            "python_full_version": f"{python}.0",
            "python_version": python,
            "sys_platform": "linux",
        }

    def describe(self) -> str:
        counts = Counter(gpu.name for gpu in self.gpus or ())
        parts = [f"{count} x {name}" for name, count in counts.items()]
        if self.gpus:
            parts.append(f"driver {self.driver or 'unknown'}")
        else:
            parts.append("GPU unknown" if self.gpus is None else "no GPU")
        known = {"": self.arch, "glibc ": self.glibc, "Python ": self.python}
        return ", ".join([*parts, *(f"{label}{value}" for label, value in known.items() if value)])
