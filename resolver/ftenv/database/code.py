"""What is known of the code that users write: `code.toml`, which explains each key."""

from fnmatch import fnmatchcase
from typing import Annotated

from msgspec import Meta
from packaging.specifiers import SpecifierSet

from ftenv.core.finding import Evidence
from ftenv.core.record import Record

CODE_NAME = "code.toml"

_Packages = Annotated[tuple[str, ...], Meta(min_length=1)]
_Sources = Annotated[tuple[Evidence, ...], Meta(min_length=1)]


class _AboutAValue(Record, frozen=True, kw_only=True):
    """A row that may be about some values of a keyword."""

    keyword: str = ""
    values: tuple[str, ...] = ()

    def fits_value(self, keyword: str, value: str) -> bool:
        return keyword == self.keyword and any(fnmatchcase(value, pattern) for pattern in self.values)


class PackageSign(_AboutAValue, frozen=True):
    """Something in code that needs a package which the code does not import."""

    packages: _Packages
    evidence: _Sources
    names: tuple[str, ...] = ()
    is_sure: bool = True

    def fits_name(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.names)


class RefusedUse(_AboutAValue, frozen=True):
    """A value or an attribute that some releases refuse, and that the tables of names do not show."""

    of: str
    package: str
    releases: SpecifierSet
    instead: str
    evidence: _Sources
    attributes: tuple[str, ...] = ()

    def is_about(self, owner: str) -> bool:
        """`owner` is a whole dotted name."""
        top, _, _ = owner.partition(".")
        return top.replace("_", "-") == self.package and fnmatchcase(owner.rpartition(".")[2], self.of)


class ModuleOwners(Record, frozen=True):
    evidence: _Sources
    packages: dict[str, _Packages]


class CodeFacts(Record, frozen=True):
    parsers: tuple[str, ...]
    marks_of_a_run: tuple[str, ...]
    model_flags: tuple[str, ...]
    config_loaders: tuple[str, ...]
    first_parameters: dict[str, str]
    lazy_classes: tuple[str, ...]
    training_loop: tuple[str, ...]
    frameworks: tuple[str, ...]
    harmless: tuple[str, ...]
    of_the_codes_time: tuple[str, ...]
    dating_pins: tuple[str, ...]
    modules: ModuleOwners
    signs: tuple[PackageSign, ...] = ()
    refusals: tuple[RefusedUse, ...] = ()
