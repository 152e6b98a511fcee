"""Version arithmetic that `packaging` leaves to its callers."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby

from packaging.specifiers import SpecifierSet
from packaging.version import Version

_OPPOSITE = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
NEGATABLE = frozenset(_OPPOSITE)


def public(version: Version) -> Version:
    """Return `version` without its local tag: 2.5.1 for 2.5.1+cu124."""
    return Version(version.public) if version.local else version


def minor(version: str) -> str:
    """Return the first two parts: 3.11 for 3.11.7."""
    return ".".join(version.split(".")[:2])


def reaches(driver: str, wanted: str) -> bool:
    """Return whether `driver` is at least `wanted`, as far as it is given: a bare 525 stands for that branch."""
    given = Version(driver).release
    return given >= Version(wanted).release[: len(given)]


def variant_of(version: Version) -> str | None:
    """Return the build that a local tag names: cu124, cpu, rocm or xpu."""
    found = re.match(r"cu\d{3}|cpu|rocm|xpu", version.local or "")
    return found[0] if found else None


def is_vendors(version: Version) -> bool:
    """Return whether it is a build that no index has, such as that of an NGC image."""
    return version.local is not None and variant_of(version) is None


def cuda_of(variant: str | None) -> Version | None:
    """Return 12.4 for cu124, and None for any build without CUDA."""
    found = re.fullmatch(r"cu(\d+)(\d)", variant or "")
    return Version(f"{found[1]}.{found[2]}") if found else None


def variant_for(cuda: Version | None) -> str:
    """Return cu124 for 12.4, and cpu for None."""
    return f"cu{cuda.major}{cuda.minor}" if cuda else "cpu"


def outside(span: SpecifierSet) -> Iterator[SpecifierSet]:
    """Yield the ways to leave `span`, upwards first. Together they cover its complement."""
    opposites = [f"{_OPPOSITE[clause.operator]}{clause.version}" for clause in span]
    opposites.sort(key=lambda clause: (clause.startswith("<"), clause))
    for clause in opposites:
        yield SpecifierSet(clause)


def specifier_for(allowed: Collection[Version], known: Iterable[Version]) -> SpecifierSet:
    """Return a specifier that admits `allowed`, no other `known` version, and nothing beyond its ends."""
    low = min(allowed)
    high = max(allowed)
    gaps = {version for version in set(known).difference(allowed) if low < version < high}
    clauses = [f">={low}", f"<={high}"]
    clauses += [f"!={gap}" for gap in gaps]
    return SpecifierSet(",".join(clauses))


def runs(chosen: Collection[Version], known: Iterable[Version]) -> list[tuple[Version, Version]]:
    """Return the first and the last release of each unbroken run of `known` that is `chosen`."""
    found = []
    for is_chosen, group in groupby(known, key=chosen.__contains__):
        if is_chosen:
            run = list(group)
            found.append((run[0], run[-1]))
    return found


def release_of(version: Version) -> Version:
    """Return the plain release. A development or vendor build counts as the one that it is numbered after."""
    return Version(version.base_version) if version.is_prerelease else public(version)


def format_specifier(span: SpecifierSet) -> str:
    """Return `span` as text with the lower bound first, as people write it."""
    clauses = [str(clause) for clause in span]
    clauses.sort(key=lambda clause: not clause.startswith(">"))
    return ",".join(clauses)


def without_tags(limit: SpecifierSet) -> SpecifierSet:
    """Return ==2.5.1 for ==2.5.1+cu121, so that it can be held against plain releases."""
    return SpecifierSet(re.sub(r"\+[\w.]+", "", str(limit)))


def pinned_version(limit: SpecifierSet) -> Version | None:
    """Return the one version that `limit` names, if it is a pin."""
    for clause in limit:
        if clause.operator == "==" and not clause.version.endswith("*"):
            return Version(clause.version)
    return None


def nearest(version: Version, others: Iterable[Version]) -> Version | None:
    """Return the lowest of `others` at or above `version`, or else the highest below it."""
    ordered = sorted(others)
    for other in ordered:
        if other >= public(version):
            return other
    return ordered[-1] if ordered else None


def distinct(versions: Iterable[Version]) -> list[Version]:
    """Return each version once, in order. 2.5.1 beside 2.5.1+cu121 is the same one with less detail."""
    given = list(dict.fromkeys(versions))
    tagged = {public(version) for version in given if version.local}
    return [version for version in given if version not in tagged]
