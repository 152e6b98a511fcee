"""The day as of which a lock is made."""

import datetime
import re

from ftenv.commands.lock.request import LockRequest
from ftenv.core.errors import InputError
from ftenv.core.lock import StoredRequest
from ftenv.core.secrets.text import excerpt
from ftenv.readers.config import CONFIG_NAME, Config

# A date that was right where it was written must not be refused by a machine further west.
_EARLIEST_ZONE = datetime.timezone(datetime.timedelta(hours=14))


def parse_day(text: str) -> datetime.date:
    """Return the day that is written as YYYY-MM-DD. Raises InputError for anything else."""
    if not re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
        raise InputError(f"--as-of takes a date as YYYY-MM-DD, such as 2025-06-01, not {excerpt(text, 80)!a}")
    try:
        return datetime.date.fromisoformat(text)
    except ValueError as error:
        raise InputError(f"--as-of {text} is not a date: {error}") from None


def choose_day(request: LockRequest, config: Config, inherited: StoredRequest) -> datetime.date | None:
    """Return the day of the flag, else that of ftenv.toml, else the inherited one."""
    if request.no_as_of:
        if request.as_of:
            raise InputError("--as-of does not go with --no-as-of")
        return None
    if request.as_of:
        _refuse_the_future(request.as_of, f"--as-of {request.as_of}")
        return request.as_of
    if config.as_of:
        _refuse_the_future(config.as_of, f"{CONFIG_NAME}: as-of = {config.as_of}")
        return config.as_of
    return inherited.as_of


def changed_day(locked: datetime.date | None, wanted: datetime.date | None) -> list[str]:
    """Return the reason why a lock is stale, if its day is not the one that is wanted now."""
    if locked == wanted:
        return []
    return [f"it {_describe(locked)}, and the request {_describe(wanted)}"]


def _describe(day: datetime.date | None) -> str:
    return f"is as of {day}" if day else "has no date"


def _refuse_the_future(day: datetime.date, written: str) -> None:
    if day > datetime.datetime.now(_EARLIEST_ZONE).date():
        raise InputError(f"{written} is in the future; today is {datetime.date.today()}")
