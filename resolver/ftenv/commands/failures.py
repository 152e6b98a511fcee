"""Failures of the system, as ftenv's own."""

from collections.abc import Iterator
from contextlib import contextmanager

from ftenv.core.errors import FtenvError


@contextmanager
def as_ftenv_errors() -> Iterator[None]:
    """Any command can meet these, so the command line and the API run each one inside this."""
    try:
        yield
    except OSError as error:  # a full disk, a folder that may not be read
        raise FtenvError(str(error)) from None
    except UnicodeEncodeError as error:
        from ftenv.core.writing import not_utf8

        raise not_utf8(error, "cannot go on") from None
