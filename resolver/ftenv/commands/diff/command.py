"""The `diff` command."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from ftenv.commands.database import open_database
from ftenv.commands.diff.reading import SnapshotReader
from ftenv.core.reporter import Reporter
from ftenv.core.target_flags import TargetFlags
from ftenv.judge.changes.comparison import Comparison, compare


@dataclass(frozen=True)
class DiffRequest:
    before: str
    """A lock or its folder, an environment or its interpreter, a report, or an image."""
    after: str
    stdin: BinaryIO | None = None
    """What a side named - is read from."""
    features: Sequence[str] = ()
    flags: TargetFlags = field(default_factory=TargetFlags)
    matrices: Path | None = None


def diff(request: DiffRequest, reporter: Reporter) -> Comparison:
    database = open_database(request.matrices)
    features = database.features.expand(request.features)
    reader = SnapshotReader(database, reporter, request.flags, features, request.stdin)
    before, after = reader.read_both(request.before, request.after)
    return compare(before, after, database)
