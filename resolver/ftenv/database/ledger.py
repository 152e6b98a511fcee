"""The ledger: for each patch and each yanked release, the rules about what broke, or why there is none."""

import datetime

from packaging.version import Version

from ftenv.core.finding import Evidence
from ftenv.core.record import Record
from ftenv.database.declared import Declared

LEDGER_FOLDER = "ledger"
LEDGER_START = datetime.date(2024, 1, 1)


class LedgerEntry(Record, frozen=True):
    rules: tuple[str, ...] = ()
    """Rules with a boundary at this release."""
    unaffected: str = ""
    """Why what it fixes does not bear on training."""
    narrow: str = ""
    """What it fixes in a corner of training that no rule's conditions can describe."""
    evidence: tuple[Evidence, ...] = ()
    """How `unaffected` or `narrow` is known."""


class Ledger(Record, frozen=True):
    """One package's file."""

    through: datetime.date
    """Each patch and each yanked release up to this day has an entry."""
    releases: dict[str, LedgerEntry]

    def lacks(self, listing: Declared) -> dict[str, datetime.date]:
        """Return the patches and yanked releases that have no entry, each with its day."""
        missing = {}
        for release, day in listing.releases.items():
            version = Version(release)
            needs_entry = version.micro > 0 or version.is_postrelease or release in listing.yanked
            if needs_entry and day >= LEDGER_START and release not in self.releases:
                missing[release] = day
        return missing
