"""Clashes in time: a release that is far behind what it could be, or far from those that it works with."""

import datetime
from collections.abc import Iterable, Iterator

from ftenv.judge.planner.catalog import Catalog
from ftenv.judge.planner.clash import Cause, Clash
from ftenv.judge.planner.domain import block
from ftenv.judge.planner.model import Choice

YEAR = datetime.timedelta(days=365)


def behind(name: str, margins: Iterable[datetime.timedelta], choice: Choice) -> Iterator[Clash]:
    """Yield, for each margin, the releases that are older by more than that than the newest that is still possible."""
    domain = choice.model.domains[name]
    newest = choice.newest(name)
    day = None if newest is None else domain.date(newest)
    if newest is None or day is None:
        return
    for margin in margins:
        # A late patch of an old series is as far behind as the release that ended that series.
        old = domain.dated((day - margin).__gt__) & block(0, newest)
        cause = Cause("preference", f"{name} would fall more than {margin.days} days behind")
        yield Clash({name: block(0, old.bit_length())}, cause)


def later_than_its_user(
    user: str, position: int, names: Iterable[str], margins: Iterable[datetime.timedelta], catalog: Catalog
) -> Iterator[Clash]:
    """Yield, for each margin, the releases of `names` that came that long after one release of their `user`."""
    day = catalog.domains[user].date(position)
    if day is None:
        return
    text = f"{catalog.describe(user, 1 << position)} is from {day:%Y-%m}, so it gets requirements of its own time"
    cause = Cause("preference", text, "newer-than-its-user")
    for name in sorted(catalog.domains.keys() & set(names)):
        for margin in margins:
            later = catalog.domains[name].dated((day + margin).__lt__)
            yield Clash({user: block(0, position + 1), name: later}, cause)


def later_than_the_stack(user: str, names: Iterable[str], choice: Choice, catalog: Catalog) -> Iterator[Clash]:
    """Yield the releases of `user` that came over a year after the newest possible release of one of `names`."""
    for name in sorted(catalog.domains.keys() & set(names)):
        domain = catalog.domains[name]
        newest = choice.newest(name)
        day = None if newest is None else domain.date(newest)
        if newest is None or day is None or newest == domain.absence - 1:
            continue
        base = catalog.describe(name, 1 << newest)
        text = f"it builds on {base} of {day:%Y-%m}, so it is held to within a year of that"
        later = catalog.domains[user].dated((day + YEAR).__lt__)
        yield Clash({user: later}, Cause("preference", text, "newer-than-the-stack"))
