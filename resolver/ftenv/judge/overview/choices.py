"""What the reader of the page can choose."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from packaging.version import Version

from ftenv.core.target import Gpu, Target
from ftenv.database.database import Database

ARCH = "x86_64"
_NO_FEATURE = "not stated"


@dataclass(frozen=True)
class PageChoices:
    database: Database

    @cached_property
    def releases(self) -> Mapping[str, list[Version]]:
        """The releases of each mined package, newest first."""
        return {name: sorted(mined.releases, reverse=True) for name, mined in self.database.mined.items()}

    @cached_property
    def gpus(self) -> Mapping[str, Version]:
        """The compute capability of each GPU, by name."""
        return {gpu.name: gpu.capability for gpu in self.database.hardware.gpus if gpu.arch in (None, ARCH)}

    @cached_property
    def capabilities(self) -> list[Version]:
        return sorted(set(self.gpus.values()))

    @cached_property
    def drivers(self) -> list[str]:
        """The driver branches at which some CUDA release starts to run, newest first."""
        branches = set()
        for toolkit in self.database.hardware.toolkits:
            branches |= {driver[:3] for driver in (toolkit.floor, toolkit.driver) if driver}
        return sorted(branches, reverse=True)

    @cached_property
    def features(self) -> Mapping[str, frozenset[str]]:
        """Each choice of feature, with all that is then in use."""
        table = self.database.features
        named = {name: table.expand([name]) for name in sorted(table.features)}
        return {_NO_FEATURE: frozenset(), **named}


def page_target(capability: Version, driver: str | None = None) -> Target:
    return Target(gpus=(Gpu("this GPU", capability),), driver=driver, arch=ARCH)
