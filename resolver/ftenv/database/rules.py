"""Curated known-bad combinations, and the features that arm them."""

from collections.abc import Collection, Iterable
from typing import Annotated, Literal

from msgspec import Meta
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.errors import InputError, suggest
from ftenv.core.finding import Category, Evidence, Severity
from ftenv.core.record import Record

Text = Annotated[str, Meta(min_length=1)]
Id = Annotated[str, Meta(pattern=r"\A[a-z0-9]+(-[a-z0-9]+)*\Z")]


class Condition(Record, frozen=True):
    """A conjunction: the rule applies when everything that is stated holds."""

    packages: dict[str, Annotated[tuple[SpecifierSet, ...], Meta(min_length=1)]] = {}  # noqa: RUF012
    """Each package is in one of its ranges. The package that is best moved comes first."""
    missing: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    python: SpecifierSet | None = None
    capability: SpecifierSet | None = None
    cpu: bool = False
    shm_below_mb: int | None = None


class Rule(Record, frozen=True):
    id: Id
    severity: Severity
    category: Category
    title: Text
    cause: Text
    fix: Text
    when: Condition
    evidence: Annotated[tuple[Evidence, ...], Meta(min_length=1)]
    signatures: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    """Where other packages give the same error: each must be in a traceback that is put down to this rule."""
    common: bool = False
    """The error has everyday causes too, so it is put down to this rule only at a known version."""


class Feature(Record, frozen=True):
    summary: Text
    packages: tuple[str, ...] = ()
    implies: tuple[str, ...] = ()
    rare: bool | Literal["except-errors"] = False
    """Its rules stay quiet unless it is known to be in use."""
    assumed_unless: tuple[str, ...] = ()
    """On several GPUs it is taken to be in use, unless one of these is."""
    or_else: tuple[str, ...] = ()
    """Packages of which any one does the work of `packages`."""

    def missing_from(self, installed: Collection[str]) -> list[str]:
        if any(name in installed for name in self.or_else):
            return []
        return [name for name in self.packages if name not in installed]

    def hushes(self, severity: Severity) -> bool:
        return severity != "error" if self.rare == "except-errors" else self.rare


class PackageNeed(Record, frozen=True):
    """Packages that another cannot train or be installed without."""

    packages: tuple[str, ...]
    reason: Text
    evidence: Annotated[tuple[Evidence, ...], Meta(min_length=1)]


class GpuNeed(Record, frozen=True):
    """What a feature needs of every GPU."""

    capability: SpecifierSet
    fails_with_torch: SpecifierSet
    """The releases that stop the run on another GPU. The rest make do."""
    cause: Text
    fix: Text
    evidence: Annotated[tuple[Evidence, ...], Meta(min_length=1)]


class Prebuilt(Record, frozen=True):
    """Where a package that compiles against torch publishes its wheels."""

    base: Text
    path: Text
    cuda: tuple[str, ...]
    evidence: Annotated[tuple[Evidence, ...], Meta(min_length=1)]
    glibc: dict[SpecifierSet, Version] = {}  # noqa: RUF012
    """What the wheels of some releases need, though their tag does not say so."""


class Features(Record, frozen=True):
    features: dict[str, Feature]
    needs: dict[str, PackageNeed]
    floors: dict[str, Version]
    prebuilt: dict[str, Prebuilt] = {}  # noqa: RUF012
    gpu: dict[str, GpuNeed] = {}  # noqa: RUF012

    def expand(self, names: Iterable[str]) -> frozenset[str]:
        """`names` and all that they imply."""
        found: set[str] = set()
        pending = list(names)
        while pending:
            name = pending.pop()
            if name not in self.features:
                choices = ", ".join(self.features)
                raise InputError(f"unknown feature {name!r}.{suggest(name, self.features)} Known: {choices}.")
            if name not in found:
                found.add(name)
                pending += self.features[name].implies
        return frozenset(found)
