"""All that differs between two environments."""

from dataclasses import dataclass

from ftenv.core.finding import Finding, NotChecked
from ftenv.database.database import Database
from ftenv.judge.changes.findings import judge_beside, only_in
from ftenv.judge.changes.machine import MachineMove, machine_moves
from ftenv.judge.changes.packages import PackageMove, package_moves
from ftenv.judge.changes.snapshot import Snapshot
from ftenv.judge.changes.suspects import SuspectedMove, rank_suspects


@dataclass(frozen=True)
class Comparison:
    before: Snapshot
    after: Snapshot
    packages: tuple[PackageMove, ...]
    machine: tuple[MachineMove, ...]
    not_compared: tuple[str, ...]
    """The packages of which one side says too little to tell."""
    appeared: tuple[Finding, ...]
    cleared: tuple[Finding, ...]
    not_checked: tuple[NotChecked, ...]
    """What could be judged before and cannot be after, and the errors that may or may not be new."""
    suspects: tuple[SuspectedMove, ...]

    @property
    def has_new_errors(self) -> bool:
        return any(finding.severity == "error" for finding in self.appeared)


def compare(before: Snapshot, after: Snapshot, database: Database) -> Comparison:
    packages, not_compared = package_moves(before, after)
    machine = tuple(machine_moves(before, after, database))
    old_report = judge_beside(before, after, not_compared, database)
    new_report = judge_beside(after, before, not_compared, database)
    appeared = only_in(new_report, old_report)

    not_checked = [each for each in new_report.not_checked if each not in old_report.not_checked]
    for finding in only_in(judge_beside(after, before, (), database), new_report) if not_compared else ():
        if finding.severity == "error":
            not_checked.append(NotChecked(finding.id, f"B has this error, and A may or may not: {finding.title}"))
    return Comparison(
        before=before,
        after=after,
        packages=tuple(packages),
        machine=machine,
        not_compared=tuple(not_compared),
        appeared=appeared,
        cleared=only_in(old_report, new_report),
        not_checked=tuple(not_checked),
        suspects=tuple(rank_suspects([*packages, *machine], appeared, database)),
    )
