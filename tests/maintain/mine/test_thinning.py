"""Which releases of a much-released package are read, and what a contract's range says of the others."""

import datetime

import pytest
from packaging.version import Version

from ftenv.core.versions import format_specifier
from ftenv.maintain.mine.archive import Published, thinned
from ftenv.maintain.mine.breakage import as_ranges


def released_on(*days):
    start = datetime.date(2025, 1, 1)
    return [
        Published("app", Version(str(number)), start + datetime.timedelta(day), False, f"{number}.whl", "", None)
        for number, day in enumerate(days, start=1)
    ]


@pytest.mark.parametrize(
    ("lasted_days", "read"),
    [(0, [1, 2, 3, 4, 5, 6, 7, 8]), (6, [1, 3, 4, 6, 7, 8]), (7, [1, 3, 6, 7, 8]), (99, [1, 6, 7, 8])],
)
def test_the_oldest_the_three_newest_and_those_that_lasted_are_read(lasted_days, read):
    releases = released_on(0, 1, 2, 9, 15, 16, 17, 18)
    assert [release.version.major for release in thinned(releases, lasted_days)] == read


@pytest.mark.parametrize(
    ("positions", "ranges"),
    [({0}, [">=1,<2"]), ({1}, [">=4,<5"]), ({0, 1}, [">=1,<5"]), ({2}, [">=6,<7"]), ({0, 3}, [">=1,<2", ">=7,<=7"])],
)
def test_a_range_has_an_unread_release_only_with_both_its_neighbours(positions, ranges):
    read = [Version(text) for text in "1467"]
    unread = [Version(text) for text in "235"]
    assert [format_specifier(span) for span in as_ranges(positions, read, unread, closed=True)] == ranges
