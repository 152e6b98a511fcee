"""The `matrix sweep` command."""

import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.utils import canonicalize_name
from packaging.version import Version

from ftenv.commands.database import open_database
from ftenv.commands.trial import Trial
from ftenv.core.errors import FtenvError, InputError, InterruptError, UnreachableError, suggest
from ftenv.core.secrets.text import excerpt
from ftenv.database.database import Database
from ftenv.maintain.sweep.boundaries import bisect_change, keep_draft, reproduce_known
from ftenv.maintain.sweep.causes import causes_at, known_causes
from ftenv.maintain.sweep.changes import OutcomeChange, outcome_changes
from ftenv.maintain.sweep.journal import SweepJournal
from ftenv.maintain.sweep.lines import Stop, is_swept, stops_of
from ftenv.maintain.sweep.request import FoundBoundary, SweepReporter, SweepRequest, SweepResult
from ftenv.maintain.sweep.stacks import lock_for
from ftenv.maintain.sweep.training import PLAN, train

_PROBLEM_LENGTH = 400


def sweep(request: SweepRequest, reporter: SweepReporter) -> SweepResult:
    """Train what has not been swept yet, and bisect each change of outcome that has no boundary yet."""
    return _Sweep(request, open_database(request.matrices), reporter).run()


class _Sweep:
    def __init__(self, request: SweepRequest, database: Database, reporter: SweepReporter) -> None:
        if request.folder.exists() and not request.folder.is_dir():
            raise InputError(f"{request.folder} is not a folder")
        self._request = request
        self._database = database
        self._reporter = reporter
        self._stops = _stops(request, database)
        self._torches = _torches(request.torches, database)
        self._journal = SweepJournal(request.folder, PLAN, database)
        self._deadline = math.inf if request.minutes is None else time.monotonic() + 60 * request.minutes
        self._result = SweepResult()

    def run(self) -> SweepResult:
        if not self._request.dry_run:
            self._train_all()
            self._bisect_all()
        result = self._result
        result.releases_left = [stop.pin for stop in self._stops if not self._is_swept(stop)]
        result.changes_left = [_describe(change) for change in self._open_changes()]
        result.unexplained = list(self._unexplained())
        result.not_in_the_ledger = _not_in_the_ledger(self._database)
        return result

    def _is_swept(self, stop: Stop) -> bool:
        return is_swept(stop, self._journal.stacks, self._database.features)

    def _train_all(self) -> None:
        """A stack has other releases too, so each stop is looked at only when its turn comes."""
        with Trial(self._reporter) as trial, TemporaryDirectory(prefix="ftenv-sweep-") as scratch:
            for stop in self._stops:
                if self._is_swept(stop) or time.monotonic() >= self._deadline:
                    continue
                self._reporter.progress(f"Training {stop.package} {stop.version}")
                try:
                    lock = lock_for(stop, self._torches, self._database, Path(scratch))
                    stack = train(stop, lock, trial, Path(scratch), self._database)
                except FtenvError as error:
                    self._note_problem(stop.pin, error)
                    continue
                self._journal.add_stack(stack)
                self._result.stacks.append(stack)
                self._reporter.swept(stack)

    def _is_bisected(self, change: OutcomeChange) -> bool:
        return any(change.is_bisected_by(boundary, self._journal.stacks) for boundary in self._journal.boundaries)

    def _open_changes(self) -> list[OutcomeChange]:
        """Return the changes with no boundary, first those whose failure no rule accounts for."""
        changes = []
        for change in outcome_changes(self._journal.stacks):
            last_day = max(change.passing.day, change.failing.day)
            if not self._is_bisected(change) and (self._request.since is None or last_day >= self._request.since):
                changes.append(change)

        def is_known(change: OutcomeChange) -> bool:
            message = change.failing.failed[change.scenario]
            return bool(known_causes(change.scenario, message, change.failing.packages, self._database))

        return sorted(changes, key=is_known)

    def _bisect_all(self) -> None:
        for change in self._open_changes():
            if self._is_bisected(change) or time.monotonic() >= self._deadline:
                continue
            self._reporter.progress(f"Bisecting {_describe(change)}")
            try:
                with TemporaryDirectory(prefix="ftenv-sweep-") as scratch:
                    found = self._bisect(change, Path(scratch))
            except FtenvError as error:
                self._note_problem(_describe(change), error)
                continue
            self._journal.add_boundary(found.boundary)
            self._result.boundaries.append(found)
            self._reporter.bisected(found)

    def _bisect(self, change: OutcomeChange, scratch: Path) -> FoundBoundary:
        folder = self._request.folder
        boundary, result = bisect_change(change, scratch, self._database, self._request.matrices, self._reporter)
        known = causes_at(boundary, change.failing, self._database)
        rules = [rule for rule in self._database.rules if rule.id in known]

        reproduction = None
        if result.rule and result.reproduction:
            if not known:
                reproduction = keep_draft(result.rule, result.reproduction, folder, self._reporter)
            elif len(rules) == 1:  # of several, the run would not show which is at work
                reproduction = reproduce_known(rules[0], result.reproduction, folder, self._database, self._reporter)
        return FoundBoundary(boundary, tuple(known), reproduction)

    def _note_problem(self, subject: str, error: FtenvError) -> None:
        """One release must not cost the rest. What would stop them all is raised."""
        if isinstance(error, UnreachableError | InterruptError):
            raise error
        problem = f"{subject}: {excerpt(str(error), _PROBLEM_LENGTH)}"
        self._reporter.progress(problem)
        self._result.problems.append(problem)

    def _unexplained(self) -> Iterator[str]:
        for stack in self._journal.stacks:
            for scenario, message in stack.failed.items():
                if not known_causes(scenario, message, stack.packages, self._database):
                    yield f"{stack.release} fails {scenario}: {message}"


def _describe(change: OutcomeChange) -> str:
    return f"{change.scenario}, which passes with {change.passing.release} and fails with {change.failing.release}"


def _stops(request: SweepRequest, database: Database) -> list[Stop]:
    """Return the releases to train, by the day on which each was superseded. That order needs the fewest stacks."""
    lines = database.packages.swept
    stops = []
    for name in dict.fromkeys(map(canonicalize_name, request.packages or lines)):
        listing = database.declared(name)
        if name not in lines or listing is None:
            hint = suggest(name, lines) or f" There are: {', '.join(lines)}."
            raise InputError(f"{excerpt(name, 80)!r} is not among the swept packages of packages.toml.{hint}")
        stops += stops_of(name, listing, lines[name], every_release=request.every_release)
    return sorted(stop for stop in stops if request.since is None or stop.day >= request.since)


def _torches(releases: Sequence[str], database: Database) -> list[Version]:
    known = {str(build.version) for build in database.torch}
    for release in releases:
        if release not in known:
            raise InputError(f"--torch: the database has no torch {excerpt(release, 80)!r}.{suggest(release, known)}")
    return [Version(release) for release in releases]


def _not_in_the_ledger(database: Database) -> dict[str, list[str]]:
    lacking = {}
    for name, ledger in database.ledgers.items():
        listing = database.declared(name)
        if listing and (releases := ledger.lacks(listing)):
            lacking[name] = list(releases)
    return lacking
