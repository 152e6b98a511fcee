"""The package index, and what its failures mean."""

from collections.abc import Iterator
from contextlib import contextmanager

from pypi_simple import NoSuchProjectError, PyPISimple
from remotezip import RemoteZipError
from requests import RequestException

from ftenv.core.errors import UnreachableError
from ftenv.core.secrets.text import scrub


@contextmanager
def opened(index_url: str | None, what: str) -> Iterator[PyPISimple]:
    try:
        with PyPISimple(index_url) if index_url else PyPISimple() as index:
            yield index
    except (RequestException, RemoteZipError, NoSuchProjectError) as error:
        raise UnreachableError(
            f"cannot read {what} from the index: {scrub(str(error))}. The next run goes on from here."
        ) from None
