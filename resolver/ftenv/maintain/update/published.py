"""Making a published database, and taking one."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from requests import RequestException

from ftenv.core.errors import InputError, UnreachableError
from ftenv.core.reporter import Reporter
from ftenv.core.secrets.text import scrub
from ftenv.core.secrets.variables import watch
from ftenv.core.urls import local_path
from ftenv.database.folders import Folders
from ftenv.maintain.check import CheckRequest, check_database
from ftenv.maintain.mine.session import IndexSession
from ftenv.maintain.update.pack import MAX_PACKED_BYTES, packed, sha256, unpacked

_MOST_PROBLEMS_SHOWN = 3
_CHUNK_BYTES = 2**20


def pack_database(folder: Path, output: Path, reporter: Reporter) -> str:
    """Write the whole database in `folder` as the file that `ftenv update --from` takes. Return the file's SHA-256."""
    refuse_unsound(folder, str(folder), reporter)
    data = packed(Folders((folder,)).all_files())
    _refuse_large(len(data), str(output))
    unpacked(data, str(folder))  # what nobody could take is not published

    draft = output.with_name(f".{output.name}.{os.getpid()}.tmp")
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(data)
        draft.replace(output)
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from None
    finally:
        if draft.exists():
            draft.unlink()
    return sha256(data)


def refuse_unsound(folder: Path, name: str, reporter: Reporter) -> None:
    """Raise InputError unless `folder` is a whole database that passes `ftenv matrix check`."""
    if Folders.of(folder).layers != (folder,) or not (folder / "coverage.toml").exists():
        raise InputError(f"{name} is not a whole database: it needs hardware, builds, features.toml and coverage.toml")
    try:
        problems = check_database(CheckRequest(folder), reporter).problems
    except InputError as error:
        problems = (str(error),)
    if problems:
        shown = "\n  ".join(problem.replace(f"{folder}/", "") for problem in problems[:_MOST_PROBLEMS_SHOWN])
        raise InputError(f"{name} has {len(problems)} problem(s), or is made for another version of ftenv:\n  {shown}")


def read_published(source: str, digest: str | None) -> dict[Path, str]:
    """Return the files of the database at a path or URL. `digest` is the SHA-256 that it must have."""
    watch(source)
    name = scrub(source)
    data = _download(source) if source.startswith(("http://", "https://")) else _read_file(source)
    _refuse_large(len(data), name)
    if digest is not None and digest.lower().removeprefix("sha256:") != sha256(data):
        raise InputError(f"{name} is not the file that was asked for\n  wanted: {digest}\n  found: {sha256(data)}")
    return unpacked(data, name)


def _read_file(source: str) -> bytes:
    path = local_path(source) if source.startswith("file:") else Path(source)
    try:
        with path.open("rb") as stream:
            return stream.read(MAX_PACKED_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {scrub(str(path))}: {error.strerror}") from None


def _download(url: str) -> bytes:
    """Return the file's bytes, or else enough of them to show that it is too large."""
    data = bytearray()
    try:
        host = urlsplit(url).hostname
    except ValueError:
        host = None
    if not host:
        raise InputError(f"{scrub(url)} is not a URL")
    try:
        with IndexSession() as session, session.get(os.path.expandvars(url), stream=True) as reply:
            if not reply.ok:
                raise UnreachableError(f"{host} answers {reply.status_code} for the published database")
            for chunk in reply.iter_content(_CHUNK_BYTES):
                data += chunk
                if len(data) > MAX_PACKED_BYTES:
                    break
    except (RequestException, ValueError) as error:
        # The error's own text holds the URL, and so perhaps a token.
        raise UnreachableError(f"the database cannot be fetched from {host}: {type(error).__name__}") from None
    return bytes(data)


def _refuse_large(size: int, name: str) -> None:
    if size > MAX_PACKED_BYTES:
        raise InputError(f"{name} is larger than the limit of {MAX_PACKED_BYTES // 2**20} MB")
