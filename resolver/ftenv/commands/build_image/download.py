"""One file from an index, checked against its hash and kept for the next build."""

import hashlib
import os
from collections.abc import Callable, Iterator
from os.path import expandvars
from pathlib import Path
from urllib.parse import unquote, urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from ftenv.core.errors import FtenvError, UnreachableError
from ftenv.core.folders import cache_folder
from ftenv.core.indexes import Indexes
from ftenv.core.urls import local_path

_CHUNK = 2**20
_TIMEOUT = 180
_LOGIN = ". A lock keeps no login: put it in ~/.netrc, or write the password in the URL as ${VARIABLE}."
_PROGRESS_EVERY = 200 * _CHUNK


def download(url: str, hashes: tuple[str, ...], indexes: Indexes, say: Callable[[str], None]) -> Path:
    """The file, whose SHA-256 is one of `hashes` and the name of its folder."""
    name, store = Path(unquote(urlsplit(url).path)).name, cache_folder() / "downloads"
    known = [each.removeprefix("sha256:") for each in hashes]
    if kept := next(filter(Path.is_file, (store / digest / name for digest in known)), None):
        return kept
    say(f"Fetching {name}")
    store.mkdir(parents=True, exist_ok=True)
    draft, digest = store / f".{os.getpid()}.tmp", hashlib.sha256()
    try:
        with draft.open("wb") as stream:
            for chunk in _chunks(url, name, indexes):
                digest.update(chunk)
                stream.write(chunk)
                if stream.tell() % _PROGRESS_EVERY < len(chunk) < stream.tell():
                    say(f"  {stream.tell() // _CHUNK} MB")
        if digest.hexdigest() not in known:
            raise FtenvError(f"{name} is not the file that was locked: no hash in the lock is {digest.hexdigest()}")
        (store / digest.hexdigest()).mkdir(exist_ok=True)
        return draft.replace(store / digest.hexdigest() / name)
    finally:
        draft.unlink(missing_ok=True)


def _chunks(url: str, name: str, indexes: Indexes) -> Iterator[bytes]:
    place = urlsplit(expandvars(url))
    if place.scheme == "file":
        with local_path(place.geturl()).open("rb") as stream:
            yield from iter(lambda: stream.read(_CHUNK), b"")
        return
    # As pip and uv do, an index's login goes to that host alone. Without one, requests reads .netrc.
    own = (
        urlsplit(expandvars(each))
        for each in (indexes.index_url, *indexes.extra_index_urls, *indexes.find_links)
        if each
    )
    origin = (place.scheme, place.hostname, place.port)
    logins = (each for each in own if "@" in each.netloc and (each.scheme, each.hostname, each.port) == origin)
    auth = next(((unquote(each.username or ""), unquote(each.password or "")) for each in logins), None)
    verify = False if {place.hostname, place.netloc} & set(indexes.trusted_hosts) else indexes.cert or True
    try:
        with requests.Session() as session:
            retry = Retry(3, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504), raise_on_status=False)
            session.mount(f"{place.scheme}://", HTTPAdapter(max_retries=retry))
            with session.get(place.geturl(), auth=auth, verify=verify, stream=True, timeout=_TIMEOUT) as reply:
                if not reply.ok:
                    advice = _LOGIN * (reply.status_code in (401, 403))
                    raise UnreachableError(
                        f"{place.hostname} answers {reply.status_code} {reply.reason} for {name}{advice}"
                    )
                yield from reply.iter_content(_CHUNK)
    except requests.RequestException as error:  # whose text holds the URL, and so perhaps a token
        raise UnreachableError(f"{name} cannot be fetched from {place.hostname}: {type(error).__name__}") from None
