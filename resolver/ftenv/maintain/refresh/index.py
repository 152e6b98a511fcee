"""The package index, and what its failures mean."""

from collections.abc import Iterator
from contextlib import contextmanager
from os.path import expandvars
from typing import Any
from zipfile import BadZipFile

from pypi_simple import PYPI_SIMPLE_ENDPOINT, NoSuchProjectError, ProjectPage, PyPISimple, UnsupportedContentTypeError
from remotezip import RemoteZipError
from requests import RequestException

from ftenv.core.errors import UnreachableError
from ftenv.core.secrets.text import scrub
from ftenv.maintain.mine.session import IndexSession

_FAILURES = (RequestException, RemoteZipError, BadZipFile, NoSuchProjectError, UnsupportedContentTypeError)


class _Index(PyPISimple):
    """It reads each page once, so that all tables are made from the same releases."""

    def __init__(self, url: str) -> None:
        super().__init__(url, session=IndexSession())
        self._pages: dict[str, ProjectPage] = {}

    def get_project_page(self, project: str, *args: Any, **options: Any) -> ProjectPage:
        if project not in self._pages:
            self._pages[project] = super().get_project_page(project, *args, **options)
        return self._pages[project]


@contextmanager
def open_index(index_url: str | None, what: str) -> Iterator[PyPISimple]:
    """Open the index, or the default one. A failure to read from it becomes an error that names `what`."""
    try:
        with _Index(expandvars(index_url or PYPI_SIMPLE_ENDPOINT)) as index:
            yield index
    except _FAILURES as error:
        raise UnreachableError(
            f"cannot read {what} from the index: {scrub(str(error))}. The next run goes on from here."
        ) from None
