"""What tells one database from another."""

import hashlib
from pathlib import Path

from ftenv.core.files import read_bytes
from ftenv.core.lock import DataStamp
from ftenv.database.database import Database


def stamp_of(database: Database) -> DataStamp:
    return DataStamp(database.folders.origin, digest_of(database.folders.all_files()), database.date)


def digest_of(files: dict[str, Path]) -> str:
    """Return the digest of the files' names and contents. It is the same wherever they lie, and in whichever layer."""
    digest = hashlib.sha256()
    for name, path in sorted(files.items()):
        content = read_bytes(path)
        digest.update(f"{name!a} {len(content)}\n".encode())
        digest.update(content)
    return f"sha256:{digest.hexdigest()}"
