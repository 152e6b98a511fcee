"""What each wheel was compiled for."""

import datetime
import re
from typing import Annotated, Literal

from msgspec import Meta
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.record import Record
from ftenv.core.target import Arch
from ftenv.core.versions import variant_for
from ftenv.database.sourced import Sourced

COMPANIONS = ("torchvision", "torchaudio", "xformers")

Targets = Annotated[str, Meta(pattern=r"\A([0-9]{2,3}[af]?( [0-9]{2,3}[af]?)*)?\Z")]

# From DEVICE_REQUIREMENT in the torch 2.16.0 wheel: before CUDA 13.2, Jetson modules ran
# only code compiled for their own capability.
_JETSON = {53, 62, 72, 87}
_JETSON_UNIFIED = Version("13.2")


class Kernels(Record, frozen=True):
    """The GPU code in a library: machine code (`sm`), and `ptx` for the driver to compile."""

    cuda: Version
    sm: Targets
    ptx: Targets = ""

    def run_natively_on(self, capability: Version) -> bool:
        gpu = capability.major * 10 + capability.minor
        aloof = gpu in _JETSON and self.cuda < _JETSON_UNIFIED
        return any(
            number == gpu if suffix == "a" or aloof else number // 10 == gpu // 10 and number <= gpu
            for number, suffix in _parse(self.sm)
        )

    def can_be_compiled_for(self, capability: Version) -> bool:
        gpu = capability.major * 10 + capability.minor
        return any(number <= gpu and not suffix for number, suffix in _parse(self.ptx))

    def run_on(self, capability: Version) -> bool:
        return self.run_natively_on(capability) or self.can_be_compiled_for(capability)

    def describe(self) -> str:
        return ", ".join(f"sm_{target}" for target in self.sm.split())


def _parse(targets: str) -> list[tuple[int, str]]:
    return [(int(number), suffix) for number, suffix in re.findall(r"(\d+)([af]?)", targets)]


class TorchBuild(Sourced, frozen=True):
    version: Version
    """With a local tag (2.7.1+cu128) for a build on PyTorch's index; without for the default wheel."""
    arch: Arch
    released: datetime.date
    python: SpecifierSet
    cuda: Version | None = None
    sm: Targets = ""
    ptx: Targets = ""
    glibc: Version | None = None
    cxx11_abi: bool | None = None
    triton: SpecifierSet | None = None

    @property
    def is_default(self) -> bool:
        return self.version.local is None

    @property
    def variant(self) -> str:
        return variant_for(self.cuda)

    @property
    def kernels(self) -> Kernels | None:
        return Kernels(self.cuda, self.sm, self.ptx) if self.cuda else None


class IndexBuilds(Sourced, frozen=True):
    """Releases that share a build recipe on PyTorch's index. Loading turns them into `TorchBuild`s."""

    versions: tuple[Version, ...]
    arch: Arch
    cuda: Version
    sm: Targets
    ptx: Targets = ""
    glibc: Version | None = None
    cxx11_abi: bool | None = None


class CompanionBuild(Sourced, frozen=True):
    """The default x86_64 wheel of a package that is compiled against torch."""

    version: Version
    torch: SpecifierSet
    cuda: Version | None = None
    cuda_check: Literal["major", "minor"] | None = None
    """How closely its import requires torch's CUDA version to match its own."""
    sm: Targets = ""
    ptx: Targets = ""


class Assembler(Record, frozen=True):
    """A ptxas that Triton bundles."""

    cuda: Version
    sm: Targets
    used_from: Version | None = None
    """The capability from which it replaces the one before."""

    def knows(self, capability: Version) -> bool:
        return f"{capability.major}{capability.minor}" in self.sm.split()


class TritonBuild(Sourced, frozen=True):
    version: Version
    ptxas: Annotated[tuple[Assembler, ...], Meta(min_length=1)]

    def ptxas_for(self, capability: Version) -> Assembler:
        later = [each for each in self.ptxas if each.used_from and capability >= each.used_from]
        return later[-1] if later else self.ptxas[0]


class BitsandbytesBuild(Sourced, frozen=True):
    """Consecutive releases that ship the same CUDA libraries."""

    versions: tuple[Version, ...]
    arch: Arch
    libraries: tuple[Kernels, ...]
    falls_back: bool = False
    """Whether it loads another library of the same CUDA major when the exact one is missing."""

    def library_for(self, cuda: Version) -> Kernels | None:
        usable = [
            library
            for library in sorted(self.libraries, key=lambda library: library.cuda)
            if library.cuda == cuda or (self.falls_back and library.cuda.major == cuda.major)
        ]
        lower = [library for library in usable if library.cuda <= cuda]
        return lower[-1] if lower else next(iter(usable), None)
