"""Table rows that say how they are known."""

from typing import Self

from msgspec.structs import replace

from ftenv.core.finding import Evidence
from ftenv.core.record import Record


class Sourced(Record, frozen=True, kw_only=True):
    sources: tuple[str, ...] = ()
    """Keys into the file's `[sources]`."""
    note: str | None = None
    evidence: tuple[Evidence, ...] = ()
    """The row's own evidence, to which loading adds its `sources`."""

    def resolved(self, sources: dict[str, Evidence]) -> Self:
        """Return the row with its `sources` as evidence. Raises KeyError for one that the file does not define."""
        cited = tuple(sources[key] for key in self.sources)
        return replace(self, evidence=self.evidence + cited)
