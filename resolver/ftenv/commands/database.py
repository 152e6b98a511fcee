"""The database that a command works with."""

import os
from pathlib import Path

from ftenv.database.database import Database, load_database
from ftenv.database.updates import update_in_use


def open_database(folder: Path | None, *, updated: bool = True) -> Database:
    """Load the user's update or else the bundled database, with `folder` over it, or else FTENV_MATRICES.

    What maintains the database passes `updated=False`, so that its results do not depend on who runs it.
    """
    if folder is None and os.environ.get("FTENV_MATRICES"):
        folder = Path(os.environ["FTENV_MATRICES"])
    update = update_in_use() if updated else None
    return load_database(folder, update.folders if update else None)
