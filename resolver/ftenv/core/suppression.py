"""A finding that a project has decided to live with."""

import datetime
from typing import Annotated

from msgspec import Meta

from ftenv.core.record import Record


class Suppression(Record, frozen=True):
    id: Annotated[str, Meta(pattern=r"\S")]
    reason: Annotated[str, Meta(pattern=r"\S")]
    expires: datetime.date | None = None
    """The last day on which it holds."""
