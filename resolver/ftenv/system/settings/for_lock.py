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
    """The index options of the request's files, credentials included, if the files are still there."""
    try:
        files = (folder / name for name in request.files)
        return Requirements.joined(
            [read_file(file, request.extras, request.groups, fetch=fetch_text) for file in files]
        ).indexes
    except FtenvError:
        return Indexes()


def indexes_for(lock: Lock, folder: Path) -> Indexes:
    """What uv must be told to find the lock's packages, with the credentials from the user's settings and files."""
    settings, stated = unseen_by(uv_settings(), pip_settings()), stated_indexes(lock.request, folder)
    locked, _ = lock.located(folder)
    return settings.under(locked.mapped(stated.with_credentials).mapped(settings.with_credentials))
