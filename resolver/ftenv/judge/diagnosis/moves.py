"""Wording a move out of a range of releases."""

from collections.abc import Collection, Iterable

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.finding import Remedy
from ftenv.core.versions import only
from ftenv.judge.diagnosis.case import Case


def move(
    package: str, bad: Collection[Version], good: Collection[Version], case: Case, *, only_down: bool = False
) -> str | None:
    """To the nearest good release, upwards if there is one. An unknown version is taken as the newest bad one."""
    mined, versions = case.database.mined.get(package), case.versions(package)
    good = [each for each in good if not (mined and each in mined.yanked)]
    now = max([each for each in versions if each in bad] or versions or bad)
    above, below = [each for each in good if each > now], [each for each in good if each < now]
    if above and not only_down:
        stays_good = all(each < min(above) for each in bad)
        return f"upgrade {package} to {min(above)}{' or later' * stays_good}"
    return f"downgrade {package} to {max(below)}" if below else None


def remedy(package: str, good: Collection[Version], case: Case) -> Iterable[Remedy]:
    return [Remedy(package, only(good, case.database.releases(package)))] if good else []


def either(ways: Iterable[str | None]) -> str:
    text = "; or ".join(filter(None, ways))
    return f"{text[:1].upper()}{text[1:]}."


def within(spans: Iterable[SpecifierSet], releases: Iterable[Version]) -> set[Version]:
    known = list(releases)
    return {release for span in spans for release in span.filter(known)}
