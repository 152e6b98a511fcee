"""How far the database vouches for a set of pins."""

from collections.abc import Iterator, Mapping, Sequence

from packaging.version import Version

from ftenv.core.finding import Finding, Report, derived
from ftenv.core.lock import Verification
from ftenv.core.pin import Pin
from ftenv.database.database import Database
from ftenv.judge.evaluator.contracts import newer_than_known
from ftenv.judge.planner.stacks import matching_stack


def verification(pins: Sequence[Pin], report: Report, database: Database) -> Verification:
    """Return the lock's record of how far its pins are known to work."""
    warnings = tuple(finding.title for finding in report.warnings)
    not_checked = tuple(f"{each.subject}: {each.reason}" for each in report.not_checked)
    if stack := matching_stack(database.stacks, pins, database.covered):
        return Verification(
            level="known-good",
            stack=stack.id,
            trained_on=tuple(str(run) for run in stack.runs),
            warnings=warnings,
            not_checked=not_checked,
        )
    return Verification(
        level="unknown" if _newer_than_known(pins, database) else "checked",
        warnings=warnings,
        not_checked=not_checked,
    )


def past_the_database(pins: Sequence[Pin], database: Database) -> Iterator[Finding]:
    """Yield one warning if any pin is newer than the releases that the database knows."""
    newer = _newer_than_known(pins, database)
    if not newer:
        return
    releases = ", ".join(f"{name} {version}" for name, version in newer.items())
    yield Finding(
        id="newer-than-database",
        severity="warning",
        category="version",
        title=f"newer than the database: {releases}",
        cause=f"The database ends on {database.date}, so nothing is known of these releases, good or bad.",
        fix="Run `ftenv lock --verify` to see the lock train, or name newer data with --matrices.",
        packages=tuple(newer),
        evidence=(derived("the releases listed in the database"),),
    )


def _newer_than_known(pins: Sequence[Pin], database: Database) -> Mapping[str, Version]:
    return newer_than_known({pin.name: pin.version for pin in pins}, database)
