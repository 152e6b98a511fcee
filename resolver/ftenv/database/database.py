"""Loading the whole database."""

import datetime
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from types import GenericAlias
from typing import Any, TypeVar

from msgspec import defstruct
from msgspec.structs import replace
from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.core.finding import Evidence
from ftenv.core.record import Record
from ftenv.core.versions import variant_for
from ftenv.database.builds import COMPANIONS, BitsandbytesBuild, CompanionBuild, IndexBuilds, TorchBuild, TritonBuild
from ftenv.database.contracts import Contract, ContractsFile, Coverage, Mined
from ftenv.database.folders import Folders
from ftenv.database.hardware import Family, GpuModel, Hardware, Instance, Toolkit
from ftenv.database.packages import Packages
from ftenv.database.parsed import read_each, read_one
from ftenv.database.releases import ShippedRelease, ShippedReleases
from ftenv.database.renames import Rename
from ftenv.database.reproductions import REPRODUCTIONS_NAME, Reproduction, Reproductions
from ftenv.database.rules import Features, Rule
from ftenv.database.sourced import Sourced
from ftenv.database.stacks import CORE, Stack
from ftenv.database.symptoms import Symptom

T = TypeVar("T", Rule, Stack, Symptom)


@dataclass(frozen=True)
class Database:
    hardware: Hardware
    packages: Packages
    torch: tuple[TorchBuild, ...]
    """Default wheels first, each group oldest first."""
    companions: Mapping[str, tuple[CompanionBuild, ...]]
    triton: tuple[TritonBuild, ...]
    bitsandbytes: tuple[BitsandbytesBuild, ...]
    features: Features
    rules: tuple[Rule, ...]
    mined: Mapping[str, Mined] = field(default_factory=dict)
    reproductions: tuple[Reproduction, ...] = ()
    folders: Folders = field(default_factory=lambda: Folders.of(None))

    def torch_for(self, arch: str) -> tuple[TorchBuild, ...]:
        return tuple(build for build in self.torch if build.arch == arch)

    @cached_property
    def covered(self) -> frozenset[str]:
        """The packages whose versions can matter to a verdict."""
        ruled = (name for rule in self.rules for name in rule.when.packages)
        return frozenset({*CORE, *COMPANIONS, "triton", *ruled, *self.mined})

    @cached_property
    def contracts(self) -> tuple[Contract, ...]:
        """Those that ordinary training reaches."""
        return tuple(contract for mined in self.mined.values() for contract in mined.contracts)

    @cached_property
    def other_contracts(self) -> tuple[Contract, ...]:
        """Those that serve diagnosis only. They are many, so they are read when first asked for."""
        files = self.folders.files("contracts/diagnosis")
        return tuple(each for file in read_each(files, ContractsFile) for each in file.contracts)

    @cached_property
    def stacks(self) -> tuple[Stack, ...]:
        return tuple(_one_a_file(self.folders.files("stacks"), Stack))

    @cached_property
    def symptoms(self) -> tuple[Symptom, ...]:
        return tuple(_one_a_file(self.folders.files("symptoms"), Symptom))

    @cached_property
    def renames(self) -> tuple[Rename, ...]:
        path = self.folders.file("renames.toml")
        return _tables(path, renames=Rename)[0] if path.exists() else ()

    def shipped(self, package: str) -> Mapping[Version, ShippedRelease]:
        """Its releases that are in a known-good stack."""
        return self._shipped.get(package, {})

    @cached_property
    def _shipped(self) -> dict[str, Mapping[Version, ShippedRelease]]:
        files = self.folders.files("releases")
        return {path.stem: each.releases for path, each in zip(files, read_each(files, ShippedReleases), strict=True)}

    def rename(self, package: str, owner: str, name: str) -> Rename | None:
        fitting = (row for row in self.renames if row.package == package and name in row.names and row.of in owner)
        return next(fitting, None)

    @cached_property
    def coverage(self) -> Coverage:
        return read_one(self.folders.file("coverage.toml"), Coverage)

    @property
    def date(self) -> datetime.date | None:
        """Releases after this day are not known."""
        return min((mined.read for mined in self.mined.values()), default=None)

    def releases(self, package: str) -> Mapping[Version, datetime.date]:
        """Empty for a package that is not mined."""
        return self.mined[package].releases if package in self.mined else {}


@cache
def load_database(folder: Path | None = None) -> Database:
    """Raises InputError, naming the file and field, for anything that breaks a schema."""
    folders = Folders.of(folder)
    (gpus,) = _tables(folders.file("hardware/gpus.toml"), gpus=GpuModel)
    (instances,) = _tables(folders.file("hardware/instances.toml"), instances=Instance)
    toolkits, families = _tables(folders.file("hardware/cuda.toml"), toolkits=Toolkit, families=Family)

    def builds(name: str, schema: type[Sourced]) -> tuple[Any, ...]:
        return _tables(folders.file(f"builds/{name}.toml"), builds=schema)[0]

    defaults = builds("torch", TorchBuild)
    variants = _variants(builds("torch-index", IndexBuilds), defaults)
    mined = folders.files("contracts")
    recorded = filter(Path.exists, (layer / REPRODUCTIONS_NAME for layer in folders.layers))
    runs = tuple(run for path in recorded for run in read_one(path, Reproductions).runs)
    held = defaultdict[str, list[Evidence]](list)
    for run in runs:
        held[run.id] += [run.evidence] * (run.outcome == "held")
    return Database(
        hardware=Hardware(gpus, instances, toolkits, families),
        packages=read_one(folders.file_or_bundled("packages.toml"), Packages),
        torch=tuple(sorted([*defaults, *variants], key=lambda build: (not build.is_default, build.version))),
        companions={name: builds(name, CompanionBuild) for name in COMPANIONS},
        triton=builds("triton", TritonBuild),
        bitsandbytes=builds("bitsandbytes", BitsandbytesBuild),
        features=read_one(folders.file("features.toml"), Features),
        rules=tuple(_with_runs(rule, held[rule.id]) for rule in _one_a_file(folders.files("rules"), Rule)),
        mined={path.stem: each for path, each in zip(mined, read_each(mined, Mined), strict=True)},
        reproductions=runs,
        folders=folders,
    )


def _with_runs(rule: Rule, seen: Sequence[Evidence]) -> Rule:
    return replace(rule, evidence=(*seen, *rule.evidence)) if seen else rule


def _tables(path: Path, **schemas: Any) -> list[tuple[Any, ...]]:
    """The file's arrays of rows, each row with its evidence."""
    fields = [(name, GenericAlias(tuple, (schema, ...))) for name, schema in schemas.items()]
    layout = defstruct("File", [*fields, ("sources", dict[str, Evidence], {})], bases=(Record,))
    file: Any = read_one(path, layout)
    try:
        tables = [tuple(row.resolved(file.sources) for row in getattr(file, name)) for name in schemas]
    except KeyError as error:
        raise InputError(f"{path}: source {error} is not in [sources]") from None
    for name, rows in zip(schemas, tables, strict=True):
        for index, row in enumerate(rows):
            if not row.evidence:
                raise InputError(f"{path}: {name}[{index}] does not say how it is known")
    return tables


def _one_a_file(paths: Sequence[Path], schema: type[T]) -> Iterator[T]:
    for path, entry in zip(paths, read_each(paths, schema), strict=True):
        if entry.id != path.stem:
            raise InputError(f"{path}: the id {entry.id!r} must be the file's name")
        yield entry


def _variants(rows: tuple[IndexBuilds, ...], defaults: tuple[TorchBuild, ...]) -> Iterator[TorchBuild]:
    """Builds on PyTorch's index. They share date, Pythons and Triton with the default x86_64 wheel."""
    releases = {build.version: build for build in defaults if build.arch == "x86_64"}
    for row in rows:
        for version in row.versions:
            if version not in releases:
                raise InputError(f"torch-index.toml lists torch {version}, which torch.toml lacks")
            yield replace(
                releases[version],
                version=Version(f"{version}+{variant_for(row.cuda)}"),
                arch=row.arch,
                cuda=row.cuda,
                sm=row.sm,
                ptx=row.ptx,
                glibc=row.glibc,
                cxx11_abi=row.cxx11_abi,
                evidence=row.evidence,
            )
