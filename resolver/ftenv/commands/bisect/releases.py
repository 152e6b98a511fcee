"""A package's releases between two versions."""

from packaging.version import Version

from ftenv.commands.bisect.ends import Ends, with_build_of
from ftenv.core.versions import public
from ftenv.database.database import Database


def releases_between(name: str, low: Version, high: Version, ends: Ends, database: Database) -> list[Version]:
    """The database answers where it lists the whole range, and otherwise the index does."""
    listing = database.declared(name)
    listed = [Version(text) for text in listing.releases] if listing else []
    if listed and listed[0] <= low and high <= listed[-1]:
        releases = [version for version in listed if low < version < high and not version.is_prerelease]
    else:
        releases = _on_the_index(name, low, high, ends)
    return _torch_builds(releases, ends, database) if name == "torch" else releases


def _on_the_index(name: str, low: Version, high: Version, ends: Ends) -> list[Version]:
    """uv tells only the newest release in a range, so it is asked once for each. It passes over yanked ones."""
    releases = []
    while found := ends.uv.newest(f"{name}>={low},!={low},<{high}", ()):
        high = public(found)
        releases.append(high)
    return releases


def _torch_builds(releases: list[Version], ends: Ends, database: Database) -> list[Version]:
    """Return each release in the build of the bad end, or else of the good end, or else as the default wheel."""
    known = {build.version for build in database.torch_for(ends.uv.target.arch or "x86_64")}
    torches = [version for end in (ends.bad, ends.good) if (version := end["torch"].version)]
    builds = []
    for release in releases:
        like_the_ends = [with_build_of(torch, release) for torch in torches]
        builds.append(next((build for build in like_the_ends if build in known), release))
    return builds
