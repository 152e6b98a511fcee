"""The `matrix verify` command."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ftenv.commands.database import open_database
from ftenv.core.reporter import Reporter
from ftenv.database.reproductions import Reproduction
from ftenv.maintain.reproduce.verify import record_reproduction, verify_boundaries


@dataclass(frozen=True)
class ReproduceRequest:
    ids: Sequence[str] = ()
    sample: int = 0
    """How many contracts to pick at random."""
    seed: int = 0
    folder: Path | None = None
    """The database in which to record the results."""
    matrices: Path | None = None


class ReproduceReporter(Reporter):
    def reproduced(self, run: Reproduction) -> None:
        """Both sides of one boundary have been run."""


def reproduce(request: ReproduceRequest, reporter: ReproduceReporter) -> list[Reproduction]:
    """Install the bad and the good side of each boundary, and run its reproduction on both."""
    database = open_database(request.matrices, updated=False)
    runs = []
    for run in verify_boundaries(database, request.ids, request.sample, request.seed, reporter):
        runs.append(run)
        reporter.reproduced(run)
        if request.folder:
            record_reproduction(request.folder, run)
    return runs
