"""The package index, and what its failures mean."""

from collections.abc import Iterator
from contextlib import contextmanager

from pypi_simple import NoSuchProjectError, PyPISimple
from remotezip import RemoteZipError
from requests import RequestException

from ftenv.core.errors import UnreachableError
from ftenv.core.secrets.text import scrub


@contextmanager
def open_index(index_url: str | None, what: str) -> Iterator[PyPISimple]:
    """Open the index, or the default one. A failure to read from it becomes an error that names `what`."""
    try:
        index = PyPISimple(index_url) if index_url else PyPISimple()
        with index:
            yield index
    except (RequestException, RemoteZipError, NoSuchProjectError) as error:
        raise UnreachableError(
            f"cannot read {what} from the index: {scrub(str(error))}. The next run goes on from here."
        ) from None
