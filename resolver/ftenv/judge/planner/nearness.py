"""How far a release is from those that were asked for."""

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from ftenv.core.versions import public, without_tags
from ftenv.judge.planner.clash import Clash, Reason
from ftenv.judge.planner.dates import CALENDAR, YEAR
from ftenv.judge.planner.domain import Domain, mask_of, positions


def nearest_first(domain: Domain, asked: SpecifierSet) -> list[int]:
    """Return the positions of the known releases, by how many releases lie between each and those in `asked`.

    Of two that are equally far, the newer comes first. A build with a tag comes after every one without, unless
    `asked` names that tag. Releases that are far lower come last.
    """
    versions = {position: release.version for position, release in enumerate(domain.releases) if release.version}
    releases = sorted({public(version) for version in versions.values()})
    wanted = without_tags(asked)
    marks: list[float] = [rank for rank, release in enumerate(releases) if wanted.contains(release, prereleases=True)]
    if not marks:  # it lies between two releases, or past an end
        named = lowest_named(asked)
        marks = [sum(release < named for release in releases) - 0.5]
    distances = {release: min(abs(rank - mark) for mark in marks) for rank, release in enumerate(releases)}
    far = far_lower(domain, asked)

    def distance(position: int) -> tuple[bool, bool, float, int]:
        version = versions[position]
        has_other_tag = bool(version.local) and f"+{version.local}" not in str(asked)
        has_asked_tag = bool(version.local) and not has_other_tag
        steps = distances[public(version)] - 0.1 * has_asked_tag
        return bool(far >> position & 1), has_other_tag, steps, -position

    return sorted(versions, key=distance)


def too_far_down(domain: Domain, asked: SpecifierSet) -> Clash:
    return Clash({domain.name: far_lower(domain, asked)}, Reason("preference", "it is far lower than was asked for"))


def far_lower(domain: Domain, asked: SpecifierSet) -> int:
    """Return the releases to which nobody who asked for `asked` should be moved without a say."""
    if not (asked & "<0.0.1").is_unsatisfiable():  # it has no lower bound
        return 0
    lowest = next(iter(positions(domain.within(str(without_tags(asked))))), None)
    day = None if lowest is None else domain.date(lowest)
    if lowest is not None and day:
        return domain.dated((day - YEAR).__gt__) & mask_of(range(lowest))
    return domain.within(f"<{lowest_near(asked)}")


def lowest_near(asked: SpecifierSet) -> Version:
    """Return the lowest version that is not far below `asked`, going by the numbers alone.

    A name whose releases were removed may have a new owner, who starts again from a low number.
    """
    version = lowest_named(asked)
    if version.major >= CALENDAR:
        return Version(str(version.major - 1))
    if version.major:
        return Version(str(version.major))
    return Version(f"0.{(version.minor + 1) // 2}")


def lowest_named(asked: SpecifierSet) -> Version:
    """Return the lowest version that a limit names, other than to exclude it."""
    versions = []
    for clause in asked:
        try:
            if clause.operator != "!=":
                versions.append(public(Version(clause.version.removesuffix(".*"))))
        except InvalidVersion:  # after ===
            continue
    return min(versions, default=Version("0"))
