"""How far the database vouches for a set of pins."""

from collections.abc import Iterator, Sequence

from ftenv.core.finding import Finding, Report, derived
from ftenv.core.lock import Verification
from ftenv.core.pin import Pin
from ftenv.database.database import Database
from ftenv.judge.evaluator.contracts import newer_than_known
from ftenv.judge.planner.stacks import matching_stack


def verification(pins: Sequence[Pin], report: Report, database: Database) -> Verification:
    stack = matching_stack(database.stacks, pins, database.covered)
    is_unknown = bool(newer_than_known({pin.name: pin.version for pin in pins}, database))
    return Verification(
        level="known-good" if stack else "unknown" if is_unknown else "checked",
        stack=stack.id if stack else None,
        trained_on=tuple(map(str, stack.runs if stack else ())),
        warnings=tuple(finding.title for finding in report.warnings),
        not_checked=tuple(f"{each.subject}: {each.reason}" for each in report.not_checked),
    )


def past_the_database(pins: Sequence[Pin], database: Database) -> Iterator[Finding]:
    if newer := newer_than_known({pin.name: pin.version for pin in pins}, database):
        yield Finding(
            "newer-than-database",
            "warning",
            "version",
            f"newer than the database: {', '.join(f'{name} {version}' for name, version in newer.items())}",
            f"The database ends on {database.date}, so nothing is known of these releases, good or bad.",
            "Run `ftenv lock --verify` to see the lock train, or name newer data with --matrices.",
            tuple(newer),
            (derived("the releases listed in the database"),),
        )
