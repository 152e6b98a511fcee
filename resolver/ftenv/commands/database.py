"""The database that a command works with."""

import os
from pathlib import Path

from ftenv.database.database import Database, load_database


def open_database(folder: Path | None) -> Database:
    """Load the database in `folder`, else the one that FTENV_MATRICES names, else the bundled one."""
    if folder is None and os.environ.get("FTENV_MATRICES"):
        folder = Path(os.environ["FTENV_MATRICES"])
    return load_database(folder)
