"""The releases of which the database knows nothing, good or bad."""

from collections.abc import Mapping

from packaging.version import Version

from ftenv.core.versions import release_of
from ftenv.database.database import Database
from ftenv.judge.evaluator.contracts import newer_than_known


def unknown_releases(packages: Mapping[str, Version | None], database: Database) -> dict[str, Version]:
    """Return those of `packages` that newer data could know: past the newest release, or a late patch of an old one."""
    unknown = newer_than_known(packages, database)
    for name, version in packages.items():
        if version is None:
            continue
        if _is_late_patch(name, version, database) or _is_newer_companion(name, version, database):
            unknown[name] = version
    return dict(sorted(unknown.items()))


def _is_late_patch(name: str, version: Version, database: Database) -> bool:
    """A development build is left out: its number may never be released."""
    if name not in database.mined or version.is_prerelease:
        return False
    mined = database.mined[name]
    release = Version(version.public)
    return release > min(mined.releases) and release not in mined.releases and release not in mined.unread


def _is_newer_companion(name: str, version: Version, database: Database) -> bool:
    builds = database.companions.get(name)
    if not builds:
        return False
    return release_of(version) > max(build.version for build in builds)
