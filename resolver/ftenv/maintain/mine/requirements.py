"""What is installed with a release, because its requirements require it."""

from collections.abc import Mapping, Sequence
from functools import cache

from packaging.specifiers import SpecifierSet

from ftenv.maintain.mine.conditions import ReleasesByPackage
from ftenv.maintain.mine.survey import Declared

DeclaredByRelease = Mapping[str, Sequence[Declared]]
"""For each release of each package, what it requires."""

_DEPTH = 2  # as deep as trl, transformers, huggingface-hub


def with_indirect_requirements(declared: DeclaredByRelease, releases: ReleasesByPackage) -> DeclaredByRelease:
    """Count as declared what every allowed release of a declared package requires."""
    for _ in range(_DEPTH):
        declared = _one_level_deeper(declared, releases)
    return declared


def _one_level_deeper(declared: DeclaredByRelease, releases: ReleasesByPackage) -> DeclaredByRelease:
    @cache
    def always_brought_by(package: str, limit: SpecifierSet) -> set[str]:
        pairs = zip(releases[package], declared[package], strict=True)
        requirements = [set(other) for version, other in pairs if version in limit]
        return set.intersection(*requirements) if requirements else set()

    def deeper(direct: Declared) -> Declared:
        installed = {"torch": SpecifierSet(), **direct}  # every lock has torch
        indirect: set[str] = set()
        for package, limit in installed.items():
            if package in declared:
                indirect |= always_brought_by(package, limit)
        return {**dict.fromkeys(indirect, SpecifierSet()), **direct}

    return {package: [deeper(direct) for direct in each] for package, each in declared.items()}
