"""Contracts mined from wheels, and the releases that were read for them."""

import datetime
from collections.abc import Mapping
from typing import Annotated, Literal

from msgspec import Meta
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.record import Record

Kind = Literal["import", "attribute", "keyword", "version", "undeclared"]
Spans = Annotated[tuple[SpecifierSet, ...], Meta(min_length=1)]


class Contract(Record, frozen=True):
    """Something that one package needs of another, and the releases between which it is broken."""

    kind: Kind
    name: str
    """A dotted name, `callee(keyword=)`, or the range that a check at run time accepts."""
    needs: str
    """The package that should provide it. An undeclared one is broken by being absent."""
    at: str
    """The module that uses it."""
    when: Annotated[dict[str, Spans], Meta(min_length=1)]
    """Broken when each package is in one of its ranges. The first is the one whose import gets there."""

    @property
    def user(self) -> str:
        """The package that has the need."""
        return next(iter(self.when))

    @property
    def id(self) -> str:
        """The id of its finding, which all the contracts between two packages share."""
        if self.kind == "undeclared":
            return f"contract-{self.user}-undeclared-{self.needs}"
        return f"contract-{self.user}-{self.needs}"

    def describe(self) -> str:
        """Return the need in words that follow the name of its user, such as "imports torch._six"."""
        return {
            "import": f"imports {self.name}",
            "attribute": f"uses {self.name}",
            "keyword": f"calls {self.name}",
            "version": f"checks for {self.name} at run time",
            "undeclared": f"imports {self.name} without declaring it",
        }[self.kind]

    @property
    def errors(self) -> tuple[str, ...]:
        """What Python may say when it is broken. A version check has its own words."""
        if self.kind == "version":
            return ()
        if self.kind == "keyword":
            keyword = self.name.rpartition("(")[2].removesuffix("=)")
            return (f"unexpected keyword argument '{keyword}'",)
        owner, _, last = self.name.rpartition(".")
        errors = [f"cannot import name '{last}' from '{owner}'", f"module '{owner}' has no attribute '{last}'"]
        parts = self.name.split(".")
        for length in range(1, len(parts) + 1):
            module = ".".join(parts[:length])
            errors.append(f"No module named '{module}'")
        return tuple(errors)


class Mined(Record, frozen=True):
    """One package's file in `contracts/`."""

    read: datetime.date
    """The day on which the index had no newer release."""
    releases: Annotated[dict[Version, datetime.date], Meta(min_length=1)]
    """Those that were read."""
    unread: tuple[Version, ...] = ()
    """Those that thinning left out. A contract's range has one only if it has the read releases on both sides."""
    yanked: tuple[Version, ...] = ()
    contracts: tuple[Contract, ...] = ()

    @property
    def newest(self) -> Version:
        return max(self.releases)

    def around(self, unread: Version) -> tuple[Version, Version]:
        """Return the nearest releases that were read, before and after one that was not."""
        earlier = max(release for release in self.releases if release < unread)
        later = min(release for release in self.releases if release > unread)
        return earlier, later


class ContractsFile(Record, frozen=True):
    """One package's file in `contracts/diagnosis/`."""

    contracts: tuple[Contract, ...]


class Covered(Record, frozen=True):
    """How one package is mined. `coverage.toml` describes the fields."""

    since: Version
    lasted_days: Annotated[int, Meta(ge=0)] = 0
    modules: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    checkers: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    within: tuple[str, ...] | None = None
    loads: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    stubbed: dict[str, tuple[str, ...]] = {}  # noqa: RUF012


class DeclaredScope(Record, frozen=True):
    """Which releases and extras `declared/` holds. `coverage.toml` describes the fields."""

    since: datetime.date = datetime.date.min
    oldest: dict[str, Version] = {}  # noqa: RUF012
    skipped_extras: tuple[str, ...] = ()
    skipped_extras_of: dict[str, tuple[str, ...]] = {}  # noqa: RUF012


class Coverage(Record, frozen=True):
    """`coverage.toml`: the packages that are mined, the owners of other modules, and the scope of `declared/`."""

    packages: dict[str, Covered]
    modules: dict[str, str] = {}  # noqa: RUF012
    declared: DeclaredScope = DeclaredScope()

    def modules_of(self, package: str) -> tuple[str, ...]:
        """Return the top-level modules of a mined package."""
        return self.packages[package].modules or (package.replace("-", "_"),)

    def owners(self) -> Mapping[str, str]:
        """Return the package that holds each known top-level module."""
        owners = dict(self.modules)
        for package in self.packages:
            for module in self.modules_of(package):
                owners[module] = package
        return owners
