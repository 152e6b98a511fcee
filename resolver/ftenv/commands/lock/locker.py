"""Making a lock."""

from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from ftenv.commands.lock.keep import keep
from ftenv.commands.lock.pylock import PYLOCK_MARK, PYLOCK_NAME, is_stale_pylock, pylock_text, unexpanded
from ftenv.commands.lock.reading import gather
from ftenv.commands.lock.request import LockRequest, LockResult
from ftenv.commands.lock.revisions import at_locked_commits
from ftenv.commands.lock.shortcut import shortcut
from ftenv.commands.lock.stored import config_settings, dropped_logins, refuse_secrets
from ftenv.commands.lock.target import choose_target
from ftenv.core.errors import InputError, suggest
from ftenv.core.finding import Report
from ftenv.core.indexes import Indexes
from ftenv.core.lock import LOCK_NAME, REQUIREMENTS_NAME, Decision, Lock
from ftenv.core.pin import Pin
from ftenv.core.reporter import Reporter
from ftenv.core.requirements import Requirements
from ftenv.core.solving import Solver
from ftenv.core.urls import portable
from ftenv.core.writing import drafts_of, exclusive, refuse_foreign, write_together
from ftenv.database.database import Database
from ftenv.judge.evaluator.evaluate import overridable
from ftenv.judge.planner.goal import Exclusion, Goal
from ftenv.judge.planner.planner import Planner, Resolution
from ftenv.judge.planner.verification import past_the_database, verification
from ftenv.readers.lockfile import WRITTEN_BY, lock_text, read_lock, requirements_text
from ftenv.system.settings.tools import pip_settings, unseen_by, uv_settings
from ftenv.system.solvers.pip_tools import PipTools
from ftenv.system.solvers.uv import Uv


class Locker:
    """One request. It can propose several locks, and writes only when told to."""

    def __init__(self, options: LockRequest, database: Database, reporter: Reporter, *, advise: bool = True) -> None:
        """With `advise`, a refusal names the smallest change, which takes several more searches."""
        self.folder, self._wants_pylock = options.folder, options.pylock
        self._refuse_foreign_files()
        self._previous = previous = read_lock(self.folder / LOCK_NAME) if (self.folder / LOCK_NAME).exists() else None
        self._intent = intent = gather(options, previous.request if previous else None)
        request, features = intent.request, database.features.expand(intent.request.features)
        if name := min(set(request.allow) - (ids := overridable(database)), default=None):
            raise InputError(f"cannot allow {name!r}: no rule has that id.{suggest(name, ids)}")
        container = keep(request.keep, options.python, previous.provided if previous else ())
        flags = replace(request.flags, python_version=request.flags.python_version or container.python)
        earlier = previous.target if previous and not options.flags.detects else None
        own_python = request.resolver == "pip-tools"
        target, self._noticed = choose_target(
            flags, earlier, database.hardware, intent.wanted.python, own_python=own_python
        )

        freed = frozenset(() if options.upgrade_all else map(canonicalize_name, options.upgrade))
        lets_go = options.upgrade_all or (request.latest and not (previous and previous.request.latest))
        kept = tuple(pin for pin in previous.packages if pin.name not in freed) if previous and not lets_go else ()
        wanted = at_locked_commits(intent.wanted, kept, previous.request.requirements if previous else ())
        self.goal = Goal(
            Requirements.joined([wanted, Requirements(constraints=container.constraints)]),
            features,
            target,
            database,
            kept,
            freed,
            latest=request.latest,
            allowed=frozenset(request.allow),
            provided=container.pins,
        )
        pip, settings, stated = pip_settings(), uv_settings(), wanted.indexes | Indexes(cert=options.cert)
        for_uv = Indexes(find_links=settings.find_links) | unseen_by(settings, pip)
        uv = Uv(target, for_uv.under(stated), database.packages, options.offline)
        if own_python and options.offline:
            raise InputError("--offline does not go with --resolver pip-tools")
        engine: Solver = PipTools(target, unseen_by(pip, settings).under(stated), uv) if own_python else uv
        if not own_python:
            engine = shortcut(uv, pip | settings | stated, self.goal, offline=options.offline) or uv
        torch_index = cache(lambda: intent.torch_index or uv.pytorch_index())
        self._uv = uv
        self._solver = Planner(engine, uv, torch_index, options.wheel_mirror, advise)

    def propose(self, shunned: Sequence[Exclusion] = ()) -> LockResult:
        """`shunned` are steps away from what was seen to fail."""
        goal, previous, request = self.goal.shunning(shunned), self._previous, self._intent.request
        resolution = self._solver.resolve(goal, may_relax=request.relax)
        result = resolution.result
        names = {pin.name for pin in (*result.pins, *(previous.packages if previous else ()))}
        if name := min(goal.freed - names, default=None):
            raise InputError(f"cannot upgrade {name}: it is not in the lock.{suggest(name, names)}")
        findings = (*result.report.findings, *past_the_database(result.pins, goal.database))
        report = Report.of(*findings, *result.report.not_checked)
        lock = Lock(
            format=1,
            request=request if result.links else replace(request, torch_index=None),
            target=goal.target,
            verification=verification(result.pins, report, goal.database),
            decisions=(),
            packages=tuple(self._stored(pin) for pin in result.pins if pin not in goal.provided),
            torch_links=tuple(portable(link, self.folder, result.links) for link in result.links),
            provided=goal.provided,
            relaxed=resolution.relaxed,
            source_builds=resolution.source_builds,
        )
        lock = replace(lock, decisions=self._reasons(lock, resolution))
        if previous and previous.verification.level == "trained" and previous.everything == lock.everything:
            lock = replace(lock, verification=lock.verification.trained(previous.verification.trained_on))
        refuse_secrets(lock)
        wanted = self._intent.wanted
        report = Report.of(
            *report.findings, *self._noticed, *report.not_checked, *wanted.unread, *dropped_logins(wanted)
        )
        return LockResult(lock, report, goal.database, self._intent.origin, previous)

    def write(self, outcome: LockResult) -> LockResult:
        """A pylock.toml that ftenv wrote before is kept in step, asked for or not."""
        lock, folder, report = outcome.lock, self.folder, outcome.report
        files = {folder / REQUIREMENTS_NAME: requirements_text(lock), folder / LOCK_NAME: lock_text(lock)}
        if self._wants_pylock or is_stale_pylock(lock, folder):
            files[folder / PYLOCK_NAME] = pylock_text(lock, folder, self._uv)
            report = Report.of(*report.findings, *report.not_checked, *unexpanded(files[folder / PYLOCK_NAME]))
        with exclusive(folder):
            self._refuse_foreign_files()
            for draft in (each for path in files for each in drafts_of(path)):  # of a run that was killed
                draft.unlink()
            write_together(files)
        return LockResult(lock, report, outcome.database, outcome.origin, outcome.previous, tuple(files))

    def _refuse_foreign_files(self) -> None:
        advice = "move it, or put the lock elsewhere with -o"
        refuse_foreign(self.folder / REQUIREMENTS_NAME, rf"(?m)^# {WRITTEN_BY}", advice)
        if self._wants_pylock:
            refuse_foreign(self.folder / PYLOCK_NAME, PYLOCK_MARK, advice)

    def _stored(self, pin: Pin) -> Pin:
        wanted = self._intent.wanted
        url = pin.url and portable(pin.url, self.folder, wanted.fixed)
        return replace(pin, url=url, config_settings=config_settings(pin, wanted))

    def _reasons(self, lock: Lock, resolution: Resolution) -> tuple[Decision, ...]:
        """A kept pin keeps its reasons, which this search had no cause to find again."""
        found, previous = list(resolution.decisions), self._previous
        if previous and self.goal.kept and (previous.request, previous.target) == (lock.request, lock.target):
            true = [each for each in previous.decisions if each.version == resolution.result.version(each.package)]
            found = true + [each for each in found if each.package not in {old.package for old in true}]
        return tuple(sorted(dict.fromkeys(found), key=lambda each: (each.package != "torch", each.package)))
