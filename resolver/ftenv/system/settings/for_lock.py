"""The indexes from which a lock is installed, with the user's logins."""

from pathlib import Path

from ftenv.core.errors import FtenvError
from ftenv.core.indexes import Indexes
from ftenv.core.lock import Lock, StoredRequest
from ftenv.core.requirements import Requirements
from ftenv.readers.requirements.formats import read_file
from ftenv.system.settings.remote import fetch_text
from ftenv.system.settings.tools import pip_settings, unseen_by, uv_settings


def stated_indexes(request: StoredRequest, folder: Path) -> Indexes:
    """Return the index options of the request's files, credentials included, if the files are still there."""
    try:
        parts = [read_file(folder / name, request.extras, request.groups, fetch=fetch_text) for name in request.files]
    except FtenvError:
        return Indexes()
    return Requirements.joined(parts).indexes


def indexes_for(lock: Lock, folder: Path) -> Indexes:
    """Return what uv must be told to find the lock's packages, with credentials from the user's settings and files."""
    settings = unseen_by(uv_settings(), pip_settings())
    stated = stated_indexes(lock.request, folder)
    locked, _ = lock.located(folder)
    locked = locked.mapped(stated.with_credentials)
    locked = locked.mapped(settings.with_credentials)
    return settings.under(locked)
