"""What is being judged, with the facts about its torch that every check needs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Finding, NotChecked
from ftenv.core.target import Target
from ftenv.core.versions import cuda_of, only, public, release_of, variant_of
from ftenv.database.builds import TorchBuild
from ftenv.database.database import Database

Results: TypeAlias = Iterator[Finding | NotChecked]


@dataclass(frozen=True)
class Subject:
    environment: Environment
    target: Target
    database: Database

    def version(self, package: str) -> Version | None:
        return self.environment.packages.get(package)

    @cached_property
    def releases(self) -> dict[str, Version]:
        """Each known version, as the release that it counts as."""
        return {name: release_of(version) for name, version in self.environment.packages.items() if version}

    @property
    def requirements(self) -> Mapping[str, tuple[Requirement, ...]]:
        return self.environment.installation.requirements if self.environment.installation else {}

    @cached_property
    def unlisted(self) -> set[str]:
        """Packages that a partial list leaves out, though they must be there at some version."""
        packages, needs = self.environment.packages, self.database.features.needs
        implied = {"torch", *(other for name in packages if name in needs for other in needs[name].packages)}
        return set() if self.environment.complete else implied - packages.keys()

    def stated_variant(self, package: str) -> str | None:
        """The build that the installed files or the version's tag name."""
        version = self.version(package)
        return (self.environment.variants or {}).get(package) or (variant_of(version) if version else None)

    def is_default_wheel(self, package: str) -> bool:
        """An untagged version in a list of pins means the default index's wheel."""
        version = self.version(package)
        return version is not None and version.local is None and self.environment.variants is None

    @property
    def arch(self) -> str:
        return self.target.arch or "x86_64"

    @cached_property
    def builds(self) -> tuple[TorchBuild, ...]:
        """Every known torch build for this CPU architecture."""
        return self.database.torch_for(self.arch)

    @cached_property
    def torch_build(self) -> TorchBuild | None:
        version, variant = self.version("torch"), self.stated_variant("torch")
        if version is None:
            return None
        series = (build for build in self.builds if build.version.minor == version.minor)
        releases = [build for build in series if public(build.version) == public(version)]
        if variant or version.local:
            return next((build for build in releases if build.variant == variant), None)
        return next((build for build in releases if build.is_default), None)

    @property
    def torch_variant(self) -> str | None:
        return self.torch_build.variant if self.torch_build else self.stated_variant("torch")

    @property
    def torch_cuda(self) -> Version | None:
        return cuda_of(self.torch_variant)

    def default_torch_for(self, cudas: set[Version]) -> SpecifierSet | None:
        """The torch releases whose default wheel is built for one of `cudas`."""
        defaults = [build for build in self.builds if build.is_default]
        fitting = {build.version for build in defaults if build.cuda in cudas}
        return only(fitting, (build.version for build in defaults)) if fitting else None


def sm(capability: Version) -> str:
    return f"sm_{capability.major}{capability.minor}"
