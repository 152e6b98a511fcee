"""The names that pasted reports give to packages: `reports.toml`."""

from ftenv.core.record import Record
from ftenv.database.folders import Folders
from ftenv.database.parsed import read_one


class ReportNames(Record, frozen=True):
    """The file explains each list."""

    also_reported: tuple[str, ...]
    aliases: dict[str, str]


def read_report_names(folders: Folders) -> ReportNames:
    """Return the table of the database in `folders`, or the bundled one if it has none."""
    return read_one(folders.file_or_bundled("reports.toml"), ReportNames)
