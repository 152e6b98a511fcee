"""What `sync` and `build` say of a stale lock."""

from pathlib import Path

from ftenv.commands.lock.check import staleness
from ftenv.core.errors import FtenvError
from ftenv.core.finding import Finding, Report, Severity, derived
from ftenv.core.lock import Lock
from ftenv.database.database import Database


def stale_report(lock: Lock, path: Path, database: Database, *, force: bool) -> Report:
    """Raises for a lock that is certainly stale, unless forced."""
    found = staleness(lock, path, database)
    if found.certain and not force:
        raise FtenvError(
            f"{path} is stale. Run `ftenv lock`, or use it as it is with --force.", [_finding("error", found.certain)]
        )
    reasons = found.certain or found.possible
    return Report.of(*([_finding("warning", reasons)] if reasons else []), *found.not_checked)


def _finding(severity: Severity, reasons: tuple[str, ...]) -> Finding:
    cause = f"{'; '.join(reasons)}."
    evidence = (derived("ftenv.lock, and the files that it was made from"),)
    return Finding("lock-stale", severity, "config", "the lock is stale", cause, "Run `ftenv lock`.", evidence=evidence)
