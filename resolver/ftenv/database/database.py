"""Loading the whole database."""

import datetime
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace
from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.core.finding import Evidence
from ftenv.core.versions import minor
from ftenv.database.builds import BitsandbytesBuild, CompanionBuild, EngineBuild, IndexBuilds, TorchBuild, TritonBuild
from ftenv.database.checks import CHECKS_NAME, Checks, load_checks
from ftenv.database.code import CODE_NAME, CodeFacts
from ftenv.database.configs import CONFIGS_NAME, ConfigFormats
from ftenv.database.contracts import Contract, ContractsFile, Coverage, Mined
from ftenv.database.declared import Declared
from ftenv.database.evidence import EvidenceFile
from ftenv.database.evidence_stacks import with_evidence
from ftenv.database.folders import Folders, bundled_folder
from ftenv.database.hardware import Family, GpuModel, Hardware, Instance, Toolkit
from ftenv.database.launches import LAUNCHES_FOLDER, FrameworkLaunch
from ftenv.database.ledger import LEDGER_FOLDER, Ledger
from ftenv.database.models import MODELS_NAME, ModelTable, read_models
from ftenv.database.packages import Packages
from ftenv.database.parsed import FilesByName, read_each, read_one
from ftenv.database.releases import ShippedRelease, ShippedReleases
from ftenv.database.renames import Rename
from ftenv.database.reproductions import REPRODUCTIONS_NAME, Reproduction, Reproductions
from ftenv.database.rules import Features, Rule
from ftenv.database.stacks import Stack, trained_packages
from ftenv.database.sweeps import SweepFile, read_sweeps
from ftenv.database.symptoms import Symptom
from ftenv.database.tables import read_table, read_tables

T = TypeVar("T")
Entry = TypeVar("Entry", Rule, Stack, Symptom)


@dataclass(frozen=True)
class Database:
    """All that `matrices/` holds. What `doctor` can do without is read when it is first asked for."""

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
        """Return the torch builds for one CPU architecture."""
        return tuple(build for build in self.torch if build.arch == arch)

    def engine_builds(self, package: str) -> tuple[EngineBuild, ...]:
        """Return an engine's builds. Its table is read when it is first asked for, and may not have been made yet."""
        if package not in self._engine_builds:
            path = self.folders.file_or_bundled(f"builds/{package}.toml")
            self._engine_builds[package] = read_table(path, "builds", EngineBuild) if path.exists() else ()
        return self._engine_builds[package]

    @cached_property
    def _engine_builds(self) -> dict[str, tuple[EngineBuild, ...]]:
        """The tables that have been read so far."""
        return {}

    @cached_property
    def foundations(self) -> frozenset[str]:
        """The mined packages, without the frameworks that build on them."""
        return frozenset(self.mined).difference(self.packages.frameworks)

    @cached_property
    def covered(self) -> frozenset[str]:
        """The packages whose versions can matter to a verdict."""
        names = {*self.packages.core, *self.packages.companions, "triton", *self.mined}
        for rule in self.rules:
            names.update(rule.when.packages)
        return frozenset(names)

    @cached_property
    def contracts(self) -> tuple[Contract, ...]:
        """The contracts that ordinary training reaches."""
        return self.contracts_of(self.mined)

    def contracts_of(self, users: Collection[str]) -> tuple[Contract, ...]:
        """Return those of `contracts` that these packages have. No other package's file is read."""
        return tuple(contract for user in self.mined if user in users for contract in self.mined[user].contracts)

    @cached_property
    def other_contracts(self) -> tuple[Contract, ...]:
        """The contracts that serve diagnosis only. They are many, so they are read when first asked for."""
        files = read_each(self.folders.files("contracts/diagnosis"), ContractsFile)
        return tuple(contract for file in files for contract in file.contracts)

    @cached_property
    def checks(self) -> Checks:
        return load_checks(self.folders.file_or_bundled(CHECKS_NAME), self.features)

    @cached_property
    def code(self) -> CodeFacts:
        return read_one(self.folders.file_or_bundled(CODE_NAME), CodeFacts)

    @cached_property
    def configs(self) -> ConfigFormats:
        return read_one(self.folders.file_or_bundled(CONFIGS_NAME), ConfigFormats)

    @cached_property
    def models(self) -> ModelTable:
        return read_models(self.folders.file_or_bundled(MODELS_NAME))

    @cached_property
    def launches(self) -> Mapping[str, FrameworkLaunch]:
        """How the smoke train starts each framework, by its package."""
        return _read_by_name(self.folders.files_or_bundled(LAUNCHES_FOLDER), FrameworkLaunch)

    @cached_property
    def stacks(self) -> tuple[Stack, ...]:
        """The recorded stacks first, and then those that only contributed evidence has."""
        recorded = _read_entries(self.folders.files("stacks"), Stack)
        return with_evidence(recorded, self.evidence.values(), self.covered, self.torch)

    @cached_property
    def sweeps(self) -> tuple[SweepFile, ...]:
        return read_sweeps(self.folders.layers)

    @cached_property
    def swept_stacks(self) -> tuple[Stack, ...]:
        """The stacks that the sweep trained. Each lists only its covered packages."""
        return tuple(stack for file in self.sweeps for stack in file.trained())

    @property
    def trained_stacks(self) -> tuple[Stack, ...]:
        """Every stack that is known to have trained: those of `stacks`, and then the sweep's."""
        return (*self.stacks, *self.swept_stacks)

    @cached_property
    def trained_minors(self) -> Mapping[str, set[str]]:
        """For each package that the sweep has trained, the minor versions that some stack speaks for."""
        minors = defaultdict(set)
        if self.swept_stacks:
            for stack in self.trained_stacks:
                for name in trained_packages(stack, self.features).intersection(self.packages.swept):
                    minors[name].add(minor(str(stack.packages[name])))
        return {name: minors[name] for name in self.packages.swept if name in minors}

    @cached_property
    def ledgers(self) -> Mapping[str, Ledger]:
        """What is known of each package's patches and yanked releases."""
        return _read_by_name(self.folders.files(LEDGER_FOLDER), Ledger)

    @cached_property
    def evidence(self) -> Mapping[Path, EvidenceFile]:
        paths = self.folders.evidence_files()
        return dict(zip(paths, read_each(paths, EvidenceFile), strict=True))

    @cached_property
    def public_packages(self) -> frozenset[str]:
        """Every package that it names. Of the bundled database, none is anyone's private one."""
        return self.covered.union(self.declared_packages, *(stack.packages for stack in self.stacks))

    @cached_property
    def symptoms(self) -> tuple[Symptom, ...]:
        return _read_entries(self.folders.files("symptoms"), Symptom)

    @cached_property
    def renames(self) -> tuple[Rename, ...]:
        path = self.folders.file("renames.toml")
        if not path.exists():
            return ()
        return read_table(path, "renames", Rename)

    def rename(self, package: str, owner: str, name: str) -> Rename | None:
        """Return what replaced `name`, which belonged to the class or function `owner`."""
        for row in self.renames:
            if row.package == package and name in row.names and row.of in owner:
                return row
        return None

    def shipped(self, package: str) -> Mapping[Version, ShippedRelease]:
        """Return the package's releases that are in a known-good stack."""
        if package not in self._shipped:
            return {}
        return self._shipped[package].releases

    @cached_property
    def _shipped(self) -> dict[str, ShippedReleases]:
        return _read_by_name(self.folders.files("releases"), ShippedReleases)

    def declared(self, package: str) -> Declared | None:
        """Return what the package's releases declare. Its file is read when it is first asked for."""
        return self._declared.get(package)

    @cached_property
    def declared_packages(self) -> frozenset[str]:
        """The packages that have a file in `declared/`."""
        return frozenset(self._declared)

    @cached_property
    def _declared(self) -> Mapping[str, Declared]:
        return FilesByName(self.folders.files_or_bundled("declared"), Declared)

    @cached_property
    def coverage(self) -> Coverage:
        return read_one(self.folders.file("coverage.toml"), Coverage)

    @property
    def date(self) -> datetime.date | None:
        """The day after which releases are not known. A refresh mines all packages on one day."""
        names = [name for name in self.packages.core if name in self.mined] or list(self.mined)
        return min((self.mined[name].read for name in names), default=None)

    def releases(self, package: str) -> Mapping[Version, datetime.date]:
        """Return the date of each release that was read. A package that is not mined has none."""
        if package not in self.mined:
            return {}
        return self.mined[package].releases

    def is_unread(self, package: str, release: Version) -> bool:
        """Return whether the release is one of those that thinning left out."""
        return package in self.mined and release in self.mined[package].unread


def load_database(folder: Path | None = None, base: Folders | None = None) -> Database:
    """Return the bundled database, or `base`, with `folder` over it. Those are read anew: they may have changed.

    Raises InputError, naming the file and field, for anything that breaks a schema.
    """
    if folder is None:
        return _read_database(base) if base else _bundled_database()
    database = _read_database(Folders.of(folder, base))
    # A mistake in the user's own files should show now, and not when one is first needed.
    if (folder / CHECKS_NAME).exists():
        _ = database.checks
    if (folder / "contracts").exists():
        _ = database.contracts
    return database


@cache
def _bundled_database() -> Database:
    """Threads that start together may each read it. They get equal copies, and nothing changes one."""
    return _read_database(Folders.of(None))


def _read_database(folders: Folders) -> Database:
    hardware = _read_hardware(folders)
    torch = _read_torch_builds(folders)
    reproductions = _read_reproductions(folders)
    packages = read_one(folders.file_or_bundled("packages.toml"), Packages)
    companions = {}
    for name in packages.companions:
        companions[name] = read_table(folders.file(f"builds/{name}.toml"), "builds", CompanionBuild)
    return Database(
        hardware=hardware,
        packages=packages,
        torch=torch,
        companions=companions,
        triton=read_table(folders.file("builds/triton.toml"), "builds", TritonBuild),
        bitsandbytes=read_table(folders.file("builds/bitsandbytes.toml"), "builds", BitsandbytesBuild),
        features=_read_features(folders),
        rules=_read_rules(folders, reproductions),
        mined=FilesByName(folders.files("contracts"), Mined),
        reproductions=reproductions,
        folders=folders,
    )


def _read_features(folders: Folders) -> Features:
    """Return the features. A user's file also gets the bundled features that it lacks, since other files name them."""
    path = folders.file("features.toml")
    own = read_one(path, Features)
    bundled_path = bundled_folder() / "features.toml"
    if path == bundled_path:
        return own
    bundled = read_one(bundled_path, Features)
    return replace(own, features={**bundled.features, **own.features})


def _read_hardware(folders: Folders) -> Hardware:
    gpus = read_table(folders.file("hardware/gpus.toml"), "gpus", GpuModel)
    instances = read_table(folders.file("hardware/instances.toml"), "instances", Instance)
    cuda = read_tables(folders.file("hardware/cuda.toml"), {"toolkits": Toolkit, "families": Family})
    return Hardware(gpus=gpus, instances=instances, toolkits=cuda["toolkits"], families=cuda["families"])


def _read_torch_builds(folders: Folders) -> tuple[TorchBuild, ...]:
    """Return the default wheels, and then the builds on PyTorch's index, each group oldest first."""
    defaults = read_table(folders.file("builds/torch.toml"), "builds", TorchBuild)
    index_rows = read_table(folders.file("builds/torch-index.toml"), "builds", IndexBuilds)
    x86_wheels = {build.version: build for build in defaults if build.arch == "x86_64"}

    builds = list(defaults)
    for row in index_rows:
        for version in row.versions:
            if version not in x86_wheels:
                raise InputError(f"torch-index.toml lists torch {version}, which torch.toml lacks")
            builds.append(row.build_of(x86_wheels[version]))
    builds.sort(key=lambda build: (not build.is_default, build.version))
    return tuple(builds)


def _read_reproductions(folders: Folders) -> tuple[Reproduction, ...]:
    """Return the runs of every layer: a user's add to the bundled ones."""
    runs: list[Reproduction] = []
    for layer in folders.layers:
        path = layer / REPRODUCTIONS_NAME
        if path.exists():
            runs += read_one(path, Reproductions).runs
    return tuple(runs)


def _read_rules(folders: Folders, reproductions: Sequence[Reproduction]) -> tuple[Rule, ...]:
    """Return the rules. The runs in which one held come first in its evidence."""
    held = defaultdict[str, list[Evidence]](list)
    for run in reproductions:
        if run.outcome == "held":
            held[run.id].append(run.evidence)

    rules = []
    for rule in _read_entries(folders.files("rules"), Rule):
        if rule.id in held:
            rule = replace(rule, evidence=(*held[rule.id], *rule.evidence))
        rules.append(rule)
    return tuple(rules)


def _read_entries(paths: Sequence[Path], schema: type[Entry]) -> tuple[Entry, ...]:
    """Read files that each hold one entry, and are named after its id."""
    entries = read_each(paths, schema)
    for path, entry in zip(paths, entries, strict=True):
        if entry.id != path.stem:
            raise InputError(f"{path}: the id {entry.id!r} must be the file's name")
    return tuple(entries)


def _read_by_name(paths: Sequence[Path], schema: type[T]) -> dict[str, T]:
    """Read files that are each named after a package."""
    names = [path.stem for path in paths]
    return dict(zip(names, read_each(paths, schema), strict=True))
