"""Extending the tables in `builds/` to new wheels."""

from collections.abc import Iterable
from pathlib import Path
from zipfile import BadZipFile

from packaging.version import Version

from ftenv.core.errors import FtenvError
from ftenv.core.files import read_toml
from ftenv.maintain.refresh.tables import BuildTable, Row
from ftenv.maintain.refresh.wheels import Wheel

BuildKey = tuple[Version, str]
"""A release, and a CPU architecture."""


def stored_rows(path: Path) -> dict[BuildKey, Row]:
    """Return a row for each wheel of a table."""
    rows = {}
    for row in read_toml(path)["builds"]:
        arch = row.get("arch", "x86_64")
        if "versions" not in row:
            rows[Version(row["version"]), arch] = row
        for version in row.get("versions", ()):
            rows[Version(version), arch] = {**row, "versions": [version]}
    return rows


def in_order(rows: dict[BuildKey, Row]) -> Iterable[Row]:
    return [rows[key] for key in sorted(rows)]


def read_row(table: BuildTable, wheel: Wheel, cache: Path) -> Row | None:
    """Return None for a wheel that is laid out in a way that this ftenv does not know. Its build stays unknown."""
    try:
        return table.row_of(wheel, cache)
    except OSError:
        raise  # the index's failures are among these, and some are ValueErrors too
    except (FtenvError, BadZipFile, LookupError, ValueError):
        return None
