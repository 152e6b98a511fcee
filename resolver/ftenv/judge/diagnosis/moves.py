"""Putting into words a move out of a range of releases."""

from collections.abc import Collection, Iterable

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.finding import Remedy
from ftenv.core.versions import specifier_for
from ftenv.database.frames.history import skipped_releases
from ftenv.judge.diagnosis.case import REMOTE_CODE, Case
from ftenv.judge.diagnosis.patchers import patcher_of


def advise_move(
    package: str, bad: Collection[Version], good: Collection[Version], case: Case, *, only_down: bool = False
) -> str | None:
    """Return the advice to go to the nearest good release, upwards if there is one. Return None if there is none."""
    mined = case.database.mined.get(package)
    if mined:
        good = [version for version in good if version not in mined.yanked]
    installed = _assumed_version(package, bad, case)

    newer = [version for version in good if version > installed]
    if newer and not only_down:
        nearest = min(newer)
        or_later = " or later" if all(version < nearest for version in bad) else ""
        return f"upgrade {package} to {nearest}{or_later}{_python_needed(package, nearest, case)}"

    older = [version for version in good if version < installed]
    if older:
        return f"downgrade {package} to {max(older)}"
    return None


def _python_needed(package: str, release: Version, case: Case) -> str:
    """Return the end of a sentence if the run's Python cannot install the release, so that pip took an older one."""
    python = case.target.python
    declared = case.database.declared(package) if python else None
    if python is None or declared is None:
        return ""
    for files in declared.files:
        if declared.includes(files.releases, release) and python not in SpecifierSet(files.python):
            return f", which needs a newer Python ({files.python})"
    return ""


def _assumed_version(package: str, bad: Collection[Version], case: Case) -> Version:
    """Return the newest bad release that the package may be. An unknown version is taken as the newest bad one."""
    versions = case.versions(package)
    if not versions:
        return max(bad)
    bad_versions = [version for version in versions if version in bad]
    return max(bad_versions or versions)


def advise_update(writer: str, case: Case) -> str:
    """Return the advice to bring a package's code up to date. A patcher moves together with its helpers."""
    if writer == REMOTE_CODE:
        return f"update {writer}"
    if patcher := patcher_of(writer, case):
        return f"upgrade {' and '.join([patcher, *case.database.packages.patchers[patcher].helpers])}"
    return f"upgrade {writer}"


def when_changed(package: str, before: Version, after: Version, case: Case) -> str:
    """Return "in PACKAGE AFTER". If releases between the two are unknown, any of those may have made the change."""
    others = (*case.database.releases(package), *skipped_releases(package, case.database))
    if any(before < version < after for version in others):
        return f"after {package} {before}, by {after}"
    return f"in {package} {after}"


def remedy(package: str, good: Collection[Version], case: Case) -> Iterable[Remedy]:
    """Return the one remedy that holds `package` to its good releases, or nothing if it has none."""
    if not good:
        return []
    specifier = specifier_for(good, case.database.releases(package))
    return [Remedy(package, specifier)]


def offer_ways(ways: Iterable[str | None]) -> str:
    """Return one sentence that offers each of `ways`, leaving out those that are None."""
    text = "; or ".join(way for way in ways if way)
    return f"{text[:1].upper()}{text[1:]}."
