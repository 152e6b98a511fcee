"""What the database has for and against releases."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Report
from ftenv.core.target import Target
from ftenv.core.versions import public
from ftenv.database.database import Database
from ftenv.judge.evaluator.evaluate import evaluate


@dataclass(frozen=True)
class Verdict:
    pins: Mapping[str, Version]
    report: Report
    stacks: tuple[str, ...]
    """The known-good ones that have all the pins."""
    clashes: tuple[str, ...]
    """The other packages with some releases of which the pins are known to fail."""

    @property
    def state(self) -> Literal["bad", "good", "unknown"]:
        return "bad" if self.report.errors else "good" if self.stacks else "unknown"


def judge_pins(pins: Mapping[str, Version], target: Target, features: frozenset[str], database: Database) -> Verdict:
    report = evaluate(Environment(pins, features=features), target, database)
    stacks = (s.id for s in database.stacks if all(s.packages.get(name) == v for name, v in pins.items()))
    return Verdict(pins, report, tuple(stacks), tuple(sorted(set(_clashes(pins, database)))))


def judge_releases(
    package: str, others: Mapping[str, Version], target: Target, features: frozenset[str], database: Database
) -> list[Verdict]:
    """Of each known release, newest first, beside `others`."""
    releases = sorted(database.releases(package), reverse=True)
    return [judge_pins({package: release, **others}, target, features, database) for release in releases]


def _clashes(pins: Mapping[str, Version], database: Database) -> Iterator[str]:
    conditions = [rule.when.packages for rule in database.rules if rule.severity == "error" and not rule.when.features]
    for ranges in (*conditions, *(contract.when for contract in database.contracts)):
        named = ranges.keys() & pins.keys()
        if named and all(any(public(pins[name]) in span for span in ranges[name]) for name in named):
            yield from ranges.keys() - named
