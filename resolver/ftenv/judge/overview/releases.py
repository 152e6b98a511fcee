"""What the database has for and against releases."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Report
from ftenv.core.target import Target
from ftenv.core.versions import public
from ftenv.database.database import Database
from ftenv.database.ledger import LedgerEntry
from ftenv.database.stacks import GpuProof, Stack, fails_with, trained_packages
from ftenv.judge.evaluator.conditions import match_packages
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.evaluator.subject import Subject
from ftenv.judge.overview.stacks import is_known_good


@dataclass(frozen=True)
class Verdict:
    pins: Mapping[str, Version]
    report: Report
    stacks: tuple[Stack, ...]
    """The ones that have all the pins."""
    known_good: tuple[Stack, ...]
    """Those of them with no known fault."""
    gpu_proof: GpuProof
    """The best of the known-good ones."""
    clashes: tuple[str, ...]
    """The other packages with some releases of which the pins are known to fail."""
    has_trained: bool
    """Whether one of the stacks speaks for all the pins, and failed with none of the features."""
    ledger: Mapping[str, LedgerEntry]
    """The ledger's entry for each pin that has one."""

    @property
    def state(self) -> Literal["bad", "good", "unknown"]:
        if self.report.errors:
            return "bad"
        return "good" if self.known_good else "unknown"


def judge_pins(pins: Mapping[str, Version], target: Target, features: frozenset[str], database: Database) -> Verdict:
    environment = Environment(pins, features=features)
    stacks = [stack for stack in database.trained_stacks if pins.items() <= stack.packages.items()]
    known_good = [stack for stack in stacks if is_known_good(stack, database)]
    return Verdict(
        pins=pins,
        report=evaluate(environment, target, database),
        stacks=tuple(stacks),
        known_good=tuple(known_good),
        gpu_proof=max((stack.proof_for(target) for stack in known_good), default=GpuProof.NONE),
        clashes=_clashes(Subject(environment, target, database)),
        has_trained=any(_speaks_for(stack, pins, features, database) for stack in stacks),
        ledger=_ledger_entries(pins, database),
    )


def _speaks_for(stack: Stack, pins: Mapping[str, Version], features: frozenset[str], database: Database) -> bool:
    return pins.keys() <= trained_packages(stack, database.features) and not fails_with(stack, features)


def _ledger_entries(pins: Mapping[str, Version], database: Database) -> dict[str, LedgerEntry]:
    entries = {}
    for name, version in pins.items():
        releases = database.ledgers[name].releases if name in database.ledgers else {}
        if entry := releases.get(str(public(version))):
            entries[name] = entry
    return entries


def judge_releases(
    package: str, others: Mapping[str, Version], target: Target, features: frozenset[str], database: Database
) -> list[Verdict]:
    """Return the verdict on each known release of the package beside `others`, newest first."""
    releases = sorted(database.releases(package), reverse=True)
    return [judge_pins({package: release, **others}, target, features, database) for release in releases]


def _clashes(subject: Subject) -> tuple[str, ...]:
    """Return the packages that are not pinned, and some of whose releases would make an error with the pins."""
    database = subject.database
    rules = [rule for rule in database.rules if rule.severity == "error" and not rule.when.features]
    all_ranges = [rule.when.packages for rule in rules] + [contract.when for contract in database.contracts]
    clashes: set[str] = set()
    for ranges in all_ranges:
        match = match_packages(ranges, subject)
        if match and match.spans:
            clashes.update(match.unknown_packages)
    return tuple(sorted(clashes))
