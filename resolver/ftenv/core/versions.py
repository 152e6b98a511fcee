"""Version arithmetic that `packaging` leaves to its callers."""

import re
from collections.abc import Collection, Iterable, Iterator

from packaging.specifiers import SpecifierSet
from packaging.version import Version

_OPPOSITE = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
NEGATABLE = frozenset(_OPPOSITE)


def public(version: Version) -> Version:
    """`version` without its local tag: 2.5.1 for 2.5.1+cu124."""
    return Version(version.public) if version.local else version


def minor(version: str) -> str:
    """3.11 for 3.11.7."""
    return ".".join(version.split(".")[:2])


def reaches(driver: str, wanted: str) -> bool:
    """Compared as far as `driver` is given: a bare 525 stands for that branch's releases."""
    given = Version(driver).release
    return given >= Version(wanted).release[: len(given)]


def variant_of(version: Version) -> str | None:
    """The build that a local tag names: cu124, cpu, rocm or xpu."""
    found = re.match(r"cu\d{3}|cpu|rocm|xpu", version.local or "")
    return found[0] if found else None


def is_vendors(version: Version) -> bool:
    """Whether it is a build that no index has, such as that of an NGC image."""
    return version.local is not None and variant_of(version) is None


def cuda_of(variant: str | None) -> Version | None:
    """12.4 for cu124; None for any build without CUDA."""
    found = re.fullmatch(r"cu(\d+)(\d)", variant or "")
    return Version(f"{found[1]}.{found[2]}") if found else None


def variant_for(cuda: Version | None) -> str:
    return f"cu{cuda.major}{cuda.minor}" if cuda else "cpu"


def outside(span: SpecifierSet) -> Iterator[SpecifierSet]:
    """The ways to leave `span`, upwards first. Together they cover its complement."""
    opposites = [f"{_OPPOSITE[clause.operator]}{clause.version}" for clause in span]
    yield from map(SpecifierSet, sorted(opposites, key=lambda text: (text.startswith("<"), text)))


def only(allowed: Collection[Version], known: Iterable[Version]) -> SpecifierSet:
    """A specifier that admits `allowed`, no other `known` version, and nothing beyond its ends."""
    low, high = min(allowed), max(allowed)
    gaps = {version for version in set(known).difference(allowed) if low < version < high}
    return SpecifierSet(",".join([f">={low}", f"<={high}", *(f"!={gap}" for gap in gaps)]))


def release_of(version: Version) -> Version:
    """A development or vendor build counts as the release that it is numbered after."""
    return Version(version.base_version) if version.is_prerelease else public(version)


def spelled(span: SpecifierSet) -> str:
    """With the lower bound first, as people write it."""
    return ",".join(sorted(map(str, span), key=lambda clause: not clause.startswith(">")))


def without_tags(limit: SpecifierSet) -> SpecifierSet:
    """==2.5.1 for ==2.5.1+cu121, so that it can be held against plain releases."""
    return SpecifierSet(re.sub(r"\+[\w.]+", "", str(limit)))


def exactly(limit: SpecifierSet) -> Version | None:
    """The one version that `limit` names, if it is a pin."""
    pins = (clause.version for clause in limit if clause.operator == "==" and not clause.version.endswith("*"))
    return next(map(Version, pins), None)


def nearest(version: Version, others: Iterable[Version]) -> Version | None:
    """The first of `others` at or above `version`, else the last below it."""
    ordered = sorted(others)
    return next((other for other in ordered if other >= public(version)), ordered[-1] if ordered else None)


def distinct(versions: Iterable[Version]) -> list[Version]:
    """Each once, in order. 2.5.1 beside 2.5.1+cu121 is the same one with less detail."""
    given = list(dict.fromkeys(versions))
    tagged = {public(version) for version in given if version.local}
    return [version for version in given if version not in tagged]
