"""Downloading one file from an index, checking it against its hash, and keeping it for the next build."""

import hashlib
import uuid
from collections.abc import Iterable, Iterator
from os.path import expandvars
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from ftenv.core.errors import FtenvError, UnreachableError
from ftenv.core.folders import cache_folder
from ftenv.core.indexes import Indexes
from ftenv.core.reporter import Reporter
from ftenv.core.urls import local_path

_MEGABYTE = 2**20
_TIMEOUT_SECONDS = 180
_PROGRESS_EVERY = 200 * _MEGABYTE
_PASSING_FAULTS = (429, 500, 502, 503, 504)


def download(url: str, hashes: tuple[str, ...], indexes: Indexes, reporter: Reporter) -> Path:
    """Return the file's path in the cache. Its SHA-256 is one of `hashes`, and is the name of its folder."""
    name = file_name(url)
    store = cache_folder() / "downloads"
    locked_digests = [locked.removeprefix("sha256:") for locked in hashes]
    for digest in locked_digests:
        kept = store / digest / name
        if kept.is_file():
            reporter.detail(f"Using {name} from the cache")
            return kept

    reporter.progress(f"Fetching {name}")
    store.mkdir(parents=True, exist_ok=True)
    draft = store / f".{uuid.uuid4().hex}.tmp"  # other processes and threads download here too
    try:
        digest = _save(_chunks(url, indexes), draft, reporter)
        if digest not in locked_digests:
            raise FtenvError(f"{name} is not the file that was locked: no hash in the lock is {digest}")
        (store / digest).mkdir(exist_ok=True)
        return draft.replace(store / digest / name)
    finally:
        draft.unlink(missing_ok=True)


def file_name(url: str) -> str:
    return Path(unquote(urlsplit(url).path)).name


def _save(chunks: Iterable[bytes], path: Path, reporter: Reporter) -> str:
    """Write the chunks to `path`, and return their SHA-256."""
    digest = hashlib.sha256()
    next_report = _PROGRESS_EVERY
    with path.open("wb") as stream:
        for chunk in chunks:
            digest.update(chunk)
            stream.write(chunk)
            if stream.tell() >= next_report:
                reporter.progress(f"  {stream.tell() // _MEGABYTE} MB")
                next_report += _PROGRESS_EVERY
    return digest.hexdigest()


def _chunks(url: str, indexes: Indexes) -> Iterator[bytes]:
    address = urlsplit(expandvars(url))
    if address.scheme == "file":
        return _file_chunks(local_path(address.geturl()))
    return _http_chunks(address, file_name(url), indexes)


def _file_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        while chunk := stream.read(_MEGABYTE):
            yield chunk


def _http_chunks(address: SplitResult, name: str, indexes: Indexes) -> Iterator[bytes]:
    retry = Retry(3, backoff_factor=0.5, status_forcelist=_PASSING_FAULTS, raise_on_status=False)
    login = _login_for(address, indexes)
    verify = _verification_for(address, indexes)
    try:
        with requests.Session() as session:
            session.mount(f"{address.scheme}://", HTTPAdapter(max_retries=retry))
            reply = session.get(address.geturl(), auth=login, verify=verify, stream=True, timeout=_TIMEOUT_SECONDS)
            with reply:
                if not reply.ok:
                    raise _refusal(reply, address, name)
                yield from reply.iter_content(_MEGABYTE)
    except requests.RequestException as error:
        # The error's own text holds the URL, and so perhaps a token.
        raise UnreachableError(f"{name} cannot be fetched from {address.hostname}: {type(error).__name__}") from None


def _login_for(address: SplitResult, indexes: Indexes) -> tuple[str, str] | None:
    """Return the user and password of an index on the same host. Without them, requests reads .netrc.

    As with pip and uv, an index's login goes to that host alone.
    """
    for url in (indexes.index_url, *indexes.extra_index_urls, *indexes.find_links):
        if not url:
            continue
        index = urlsplit(expandvars(url))
        if "@" in index.netloc and _origin(index) == _origin(address):
            return unquote(index.username or ""), unquote(index.password or "")
    return None


def _origin(address: SplitResult) -> tuple[str, str | None, int | None]:
    return address.scheme, address.hostname, address.port


def _verification_for(address: SplitResult, indexes: Indexes) -> bool | str:
    """Return requests' `verify`: False for a trusted host, else the user's certificates, else True."""
    if address.hostname in indexes.trusted_hosts or address.netloc in indexes.trusted_hosts:
        return False
    return indexes.cert or True


def _refusal(reply: requests.Response, address: SplitResult, name: str) -> UnreachableError:
    message = f"{address.hostname} answers {reply.status_code} {reply.reason} for {name}"
    if reply.status_code in (401, 403):
        message += ". A lock keeps no login: put it in ~/.netrc, or write the password in the URL as ${VARIABLE}."
    return UnreachableError(message)
