"""How far a rule's releases are from the time of a log."""

import datetime
from collections.abc import Iterator, Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.database.rules import Rule
from ftenv.judge.diagnosis.case import Case


def days_from_log(rule: Rule, case: Case) -> int:
    """Return the days between the log and the time in which a new install met the rule's bug.

    That time begins when the last of its packages has a release in its range, and ends when the first moves on.
    """
    periods = [list(_periods(name, spans, case)) for name, spans in rule.when.packages.items()]
    periods = [of_package for of_package in periods if of_package]
    if not periods:
        return 0
    begins = max(of_package[0] for of_package in periods)
    ends = max(begins, min(of_package[-1] for of_package in periods))
    return max((begins - case.date).days, (case.date - ends).days, 0)


def _periods(package: str, spans: Sequence[SpecifierSet], case: Case) -> Iterator[datetime.date]:
    """Yield the first and then the last day on which each release in `spans` was the newest."""
    declared = case.database.declared(package)
    if declared is None:
        return
    dates = list(declared.releases.values())
    followed_on = [*dates[1:], datetime.date.max]
    for version, first_day, last_day in zip(declared.releases, dates, followed_on, strict=True):
        if any(Version(version) in span for span in spans):
            yield first_day
            yield last_day
