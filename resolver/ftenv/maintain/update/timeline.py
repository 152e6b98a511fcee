"""One package's releases: those that the database has, and those that the index has besides."""

import datetime
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from packaging.specifiers import SpecifierSet

from ftenv.database.contracts import Mined
from ftenv.maintain.mine.archive import Published, thinned

_DAYS_BETWEEN_SAMPLES = 365


class Timeline:
    """As in the miner, a release is known by its position."""

    def __init__(self, known: Mined, published: Sequence[Published], lasted_days: int) -> None:
        seen = {*known.releases, *known.unread}
        to_read = [file for file in thinned(published, lasted_days) if file.version not in seen]
        days = {**known.releases, **{file.version: file.released for file in to_read}}
        on_the_index = {file.version: file for file in published}

        self.releases = tuple(sorted(days))
        self.new = tuple(sorted(self.releases.index(file.version) for file in to_read))
        self.files = {at: on_the_index[version] for at, version in enumerate(self.releases) if version in on_the_index}
        """Those that can be read. A release may have left the index."""
        self._old = [position for position in self.files if position not in self.new]
        self._positions: dict[tuple[SpecifierSet, ...], frozenset[int]] = {}

        passed_over = {*known.unread, *on_the_index} - days.keys()
        yanked = {file.version for file in self.files.values() if file.yanked}
        yanked.update(version for version in known.yanked if version not in on_the_index)
        self.mined = Mined(
            read=max(datetime.date.today(), known.read),
            releases={version: days[version] for version in self.releases},
            unread=tuple(sorted(version for version in passed_over if self.releases[0] < version < self.releases[-1])),
            yanked=tuple(sorted(yanked)),
        )
        """Without its contracts."""

    def base(self, position: int) -> int | None:
        """Return the old release that a new one follows. That of an old release is itself."""
        if position not in self.new:
            return position
        return max((old for old in self._old if old < position), default=None)

    @property
    def edge(self) -> list[int]:
        """The new releases, and those that they follow."""
        bases = {self.base(position) for position in self.new}
        return sorted({*self.new, *(base for base in bases if base is not None)})

    @property
    def recent(self) -> list[int]:
        """The edge, and the newest old release in any case."""
        return sorted({*self.edge, *self._old[-1:]})

    @property
    def samples(self) -> list[int]:
        """The recent releases, the oldest, and about one for each year between."""
        chosen = {*self.recent, *self._old[:1]}
        last_day = None
        for position in reversed(self._old):
            day = self.mined.releases[self.releases[position]]
            if last_day is None or (last_day - day).days >= _DAYS_BETWEEN_SAMPLES:
                chosen.add(position)
                last_day = day
        return sorted(chosen)

    def stretches(self, read: Iterable[int]) -> Iterator[tuple[int, int, int]]:
        """Yield the ends and the middle of each stretch between `read` releases that has a release to read."""
        for first, last in pairwise(sorted(read)):
            between = [position for position in range(first + 1, last) if position in self.files]
            if between:
                yield first, last, between[len(between) // 2]

    def old_positions(self, spans: tuple[SpecifierSet, ...]) -> frozenset[int]:
        """Return the old releases that are in one of the ranges."""
        if spans not in self._positions:
            inside = {at for at, version in enumerate(self.releases) if any(version in span for span in spans)}
            self._positions[spans] = frozenset(inside.difference(self.new))
        return self._positions[spans]

    def continued(self, old_positions: frozenset[int]) -> frozenset[int]:
        """Return these releases, and the new ones that follow one of them."""
        return old_positions.union(position for position in self.new if self.base(position) in old_positions)

    def begins_anew(self, positions: frozenset[int]) -> bool:
        """Return whether `positions` has a new release, but not the old one that it follows."""
        return any(position in positions and self.base(position) not in positions for position in self.new)
