"""What is known of the code that users write: `code.toml`, which explains each key."""

from fnmatch import fnmatchcase
from typing import Annotated

from msgspec import Meta

from ftenv.core.finding import Evidence
from ftenv.core.record import Record

CODE_NAME = "code.toml"

_Packages = Annotated[tuple[str, ...], Meta(min_length=1)]
_Sources = Annotated[tuple[Evidence, ...], Meta(min_length=1)]


class PackageSign(Record, frozen=True):
    """Something in code that needs a package which the code does not import."""

    packages: _Packages
    evidence: _Sources
    names: tuple[str, ...] = ()
    keyword: str = ""
    values: tuple[str, ...] = ()
    is_sure: bool = True

    def fits_name(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.names)

    def fits_value(self, keyword: str, value: str) -> bool:
        return keyword == self.keyword and any(fnmatchcase(value, pattern) for pattern in self.values)


class ModuleOwners(Record, frozen=True):
    evidence: _Sources
    packages: dict[str, _Packages]


class CodeFacts(Record, frozen=True):
    parsers: tuple[str, ...]
    marks_of_a_run: tuple[str, ...]
    model_flags: tuple[str, ...]
    config_loaders: tuple[str, ...]
    frameworks: tuple[str, ...]
    harmless: tuple[str, ...]
    of_the_codes_time: tuple[str, ...]
    dating_pins: tuple[str, ...]
    modules: ModuleOwners
    signs: tuple[PackageSign, ...] = ()
