"""From the end of a search to its result and its files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ftenv.commands.bisect.check import StackCheck
from ftenv.commands.bisect.ends import Ends
from ftenv.commands.bisect.good_lock import LISTING_NAME, good_lock
from ftenv.commands.bisect.request import BisectResult, Culprit
from ftenv.commands.bisect.rule import draft_for
from ftenv.commands.bisect.trials import TrialRunner
from ftenv.commands.lock.stored import refuse_secrets
from ftenv.core.errors import FtenvError, UnreachableError
from ftenv.core.lock import LOCK_NAME, REQUIREMENTS_NAME, Lock
from ftenv.core.writing import write_together
from ftenv.database.database import Database
from ftenv.judge.bisection.lines import Point
from ftenv.judge.bisection.search import Bisection, Crossing
from ftenv.judge.changes.packages import PackageMove, moves_between
from ftenv.readers.lockfile import lock_text, requirements_text

DRAFT_FOLDER = "draft"


@dataclass
class Conclusion:
    runner: TrialRunner
    check: StackCheck
    ends: Ends
    bad_lock: Lock | None
    database: Database
    notes: list[str] = field(default_factory=list)

    def write(self, bisection: Bisection, folder: Path) -> BisectResult:
        """Write the nearest good lock and the draft rule in `folder`."""
        culprits = tuple(self._culprit(crossing) for crossing in bisection.crossings)
        if not bisection.is_enough:
            self.notes.append("The culprit could not be tried alone, so the fault may take another package too.")
        if bisection.has_other_faults:
            self.notes.append("The bad end fails even with a culprit moved back, so it has another fault too.")

        moved_back = moves_between(self.ends.bad, self.runner.installed(bisection.nearest_good))
        files = self._lock_files(bisection.nearest_good, moved_back, folder)

        closest = bisection.crossings[-1]
        fault = self.check.fault(self.runner.entry_of(closest.bad).observation)
        good = self.runner.installed(closest.good)
        bad = self.runner.installed(closest.bad)
        draft = draft_for(culprits, good, bad, fault, self.ends, self.check.where)
        if draft is None:
            self.notes.append(
                "No rule was drafted, since a rule names releases, and the culprit is a build or a source."
            )
        draft_files = draft.files(folder / DRAFT_FOLDER) if draft else {}
        write_together(files | draft_files)

        rule, reproduction = draft_files or (None, None)
        return BisectResult(
            culprits=culprits,
            failure=fault.message,
            trials=tuple(self.runner.records),
            nearest_good=tuple(moved_back),
            lock=folder / LOCK_NAME if folder / LOCK_NAME in files else None,
            requirements=folder / REQUIREMENTS_NAME if files else None,
            rule=rule,
            reproduction=reproduction,
            notes=tuple(self.notes),
        )

    def _culprit(self, crossing: Crossing) -> Culprit:
        moves = moves_between(self.runner.installed(crossing.good), self.runner.installed(crossing.bad))
        own = next((move for move in moves if move.name == crossing.package), moves[0])
        along = tuple(move for move in moves if move is not own)
        untried = tuple(step.version for step in crossing.untried if step and step.version)
        return Culprit(own, along, untried, crossing.skipped)

    def _lock_files(self, point: Point, moved_back: Sequence[PackageMove], folder: Path) -> dict[Path, str]:
        """A lock that cannot be made must not cost the answer."""
        pins = self.runner.installed(point)
        needs = self.runner.entry_of(point).needs
        try:
            lock, listing = good_lock(pins, needs, moved_back, self.ends, self.bad_lock, folder, self.database)
            refuse_secrets(lock)
        except UnreachableError:
            raise
        except FtenvError as error:
            self.notes.append(f"There is no lock of the nearest good stack: {error}")
            return {}
        files = {folder / LISTING_NAME: listing, folder / REQUIREMENTS_NAME: requirements_text(lock)}
        if "torch" in pins:
            files[folder / LOCK_NAME] = lock_text(lock)
        else:
            self.notes.append(f"There is no {LOCK_NAME}, since the stack has no torch.")
        return files
