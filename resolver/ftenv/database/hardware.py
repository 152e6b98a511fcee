"""GPUs, cloud instance types and CUDA's driver floors."""

import re
from dataclasses import dataclass
from functools import cached_property

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.target import Arch, Driver, Target
from ftenv.core.versions import reaches
from ftenv.database.sourced import Sourced

_BRANDS = {"nvidia", "tesla", "geforce", "grid"}
_MAX_NAME_WORDS = 8


class GpuModel(Sourced, frozen=True):
    name: str
    capability: Version
    aliases: tuple[str, ...] = ()
    arch: Arch | None = None
    first_driver: Driver | None = None
    """The earliest driver seen to name the card: an upper bound, so never a reason to reject it."""


class Instance(Sourced, frozen=True):
    """A cloud's instance type."""

    name: str
    cloud: str
    gpu: str
    count: int
    arch: Arch = "x86_64"


class Toolkit(Sourced, frozen=True):
    cuda: Version
    floor: Driver
    """The oldest driver that runs this toolkit's precompiled kernels."""
    driver: Driver | None = None
    """The driver released with it, which JIT-compiling its PTX needs."""


class Family(Sourced, frozen=True):
    """A generation of GPUs, with the last driver and CUDA for it if its support has ended."""

    name: str
    capabilities: SpecifierSet
    last_driver: Driver | None = None
    last_cuda: Version | None = None


def name_words(name: str) -> list[str]:
    """Return the parts of a GPU's name that tell it from others."""
    return [word for word in re.findall(r"[a-z0-9]+", name.lower()) if word not in _BRANDS]


@dataclass(frozen=True)
class Hardware:
    gpus: tuple[GpuModel, ...]
    instances: tuple[Instance, ...]
    toolkits: tuple[Toolkit, ...]
    families: tuple[Family, ...]

    @cached_property
    def _by_name(self) -> dict[str, GpuModel]:
        by_name = {}
        for gpu in self.gpus:
            for name in (gpu.name, *gpu.aliases):
                by_name["".join(name_words(name))] = gpu
        return by_name

    def gpu(self, name: str) -> GpuModel | None:
        """Return the model that starts `name`, so that A100 covers NVIDIA A100-SXM4-40GB but not A1000."""
        parts = name_words(name)[:_MAX_NAME_WORDS]
        while parts:
            start = "".join(parts)
            if start in self._by_name:
                return self._by_name[start]
            parts.pop()
        return None

    def instance(self, name: str) -> Instance | None:
        """Return the instance type, also for SageMaker's `ml.` name, or an Azure name without `Standard_`."""
        key = name.strip().lower().removeprefix("ml.")
        for instance in self.instances:
            if instance.name.lower() in (key, f"standard_{key}"):
                return instance
        return None

    def toolkit(self, cuda: Version) -> Toolkit | None:
        """Return the row for `cuda`. An unlisted minor has the floor of its major's latest."""
        same_major = [row for row in self.toolkits if row.cuda.major == cuda.major]
        if not same_major:
            return None
        for row in same_major:
            if row.cuda.release[:2] == cuda.release[:2]:
                return row
        latest = max(same_major, key=lambda row: row.cuda)
        return Toolkit(cuda, latest.floor, evidence=latest.evidence)

    def out_of_reach(self, cuda: Version, target: Target) -> Toolkit | None:
        """Return the toolkit, if the target's driver is known to be below its floor."""
        toolkit = self.toolkit(cuda)
        if not toolkit or not target.driver:
            return None
        if reaches(target.driver, toolkit.floor):
            return None
        if target.driver_cuda and target.driver_cuda.major >= cuda.major:
            return None  # a cuda-compat library lifts the floor
        return toolkit

    def family(self, capability: Version) -> Family | None:
        for family in self.families:
            if capability in family.capabilities:
                return family
        return None
