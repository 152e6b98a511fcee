"""When a log was written."""

import datetime
import re
from contextlib import suppress

_TIMESTAMP = re.compile(r"(?<![\d.])(20\d\d)[-/](\d\d)[-/](\d\d)[ T_]\d\d[:-]\d\d")


def last_date(text: str) -> datetime.date | None:
    """Return the latest day that a timestamp in `text` gives. A date without a time may be that of anything."""
    dates = []
    for year, month, day in set(_TIMESTAMP.findall(text)):
        with suppress(ValueError):
            dates.append(datetime.date(int(year), int(month), int(day)))
    return max(dates, default=None)
