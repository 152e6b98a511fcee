"""lock --verify: install a proposed lock and see it train, and step away from what fails."""

import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from packaging.specifiers import SpecifierSet

from ftenv.commands.lock.locker import Locker
from ftenv.commands.lock.request import LockResult
from ftenv.core.errors import FtenvError, NoSolutionError
from ftenv.core.finding import Remedy
from ftenv.core.lock import Lock
from ftenv.core.reporter import Reporter
from ftenv.core.secrets.text import excerpt
from ftenv.core.versions import public
from ftenv.database.stacks import CORE
from ftenv.judge.fit import judge_fit
from ftenv.judge.planner.goal import Exclusion, Goal
from ftenv.system.interpreters.interpreter import inspect_interpreter
from ftenv.system.machine.detect import detect_machine
from ftenv.system.smoke.plan import plan_for
from ftenv.system.smoke.record import as_run
from ftenv.system.smoke.result import SmokeResult
from ftenv.system.smoke.run import run_smoke
from ftenv.system.smoke.scenarios import promised_scenarios
from ftenv.system.venvs.install import install_lock

MAX_CANDIDATES = 3
_TIMEOUT = 600


def verified(locker: Locker, python: Path | None, reporter: Reporter) -> LockResult:
    """The first proposal that trains on this machine. `python` has the torch that the lock keeps, if it keeps one."""
    goal = locker.goal
    machine = detect_machine(goal.database.hardware)
    outcome, shunned, failures = locker.propose(), list[Exclusion](), []
    for number in range(1, MAX_CANDIDATES + 1):
        lock = outcome.lock
        if errors := judge_fit(lock, machine, goal.database).errors:
            raise FtenvError("this machine cannot run the lock, so it cannot verify it", errors)
        stack = ", ".join(pin.requirement for pin in lock.everything if pin.name in CORE and not pin.url)
        reporter.progress(f"Candidate {number} of at most {MAX_CANDIDATES}: {stack}")
        with TemporaryDirectory(prefix="ftenv-verify-") as scratch:
            venv = install_lock(
                lock, locker.folder, Path(scratch), goal.database.packages, echo=lambda _: None, base=python
            )
            interpreter, plan = inspect_interpreter(venv), plan_for(machine.target)
            reporter.progress(f"Training on {plan.describe()}")
            result = run_smoke(interpreter, plan, _TIMEOUT, scenarios=promised_scenarios(goal.features))
        if result.error is None:
            proof = lock.verification.trained([str(as_run(result, interpreter, str(lock.target.arch)))])
            return replace(outcome, lock=msgspec.structs.replace(lock, verification=proof))
        reporter.progress(f"Failed: {result.error}")
        failures.append(f"\n  {stack}: {result.error} (see {result.log})")
        following = _next(locker, lock, result, shunned) if number < MAX_CANDIDATES else None
        if following is None:
            break
        outcome, shunned = following
    raise FtenvError(f"no candidate trained, so nothing was written:{''.join(failures)}")


def _next(
    locker: Locker, lock: Lock, result: SmokeResult, shunned: list[Exclusion]
) -> tuple[LockResult, list[Exclusion]] | None:
    for package in _suspects(result.traceback, lock):
        step = _step_back(package, lock, locker.goal, str(result.error))
        try:
            if step and (outcome := locker.propose([*shunned, step])).lock.relaxed == lock.relaxed:
                return outcome, [*shunned, step]
        except NoSolutionError:
            continue
    return None


def _suspects(traceback: str, lock: Lock) -> list[str]:
    """The packages in the first exception's frames, innermost first; then the rest of the core. torch is last."""
    first = re.split(r"\n\n(?:The above exception|During handling)", traceback)[0]
    folders = re.findall(r"site-packages/(\w+)/", first)
    names = dict.fromkeys([*(folder.replace("_", "-") for folder in reversed(folders)), *CORE])
    return sorted(filter({pin.name for pin in lock.packages}.__contains__, names), key="torch".__eq__)


def _step_back(package: str, lock: Lock, goal: Goal, error: str) -> Exclusion | None:
    """To the newest older release that a known-good stack has; else out of this minor series."""
    version = next(pin.version for pin in lock.packages if pin.name == package)
    if version is None:
        return None
    seen = (stack.packages[package] for stack in goal.database.stacks if package in stack.packages)
    older = max((public(each) for each in seen if public(each) < public(version)), default=None)
    for limit in [*([f"<={older}"] if older else []), f"<{version.major}.{version.minor}", f"<{public(version)}"]:
        remedy = goal.bounded(Remedy(package, SpecifierSet(limit)))
        if goal.admits(remedy, SpecifierSet()):
            return Exclusion(remedy, version, "failed-smoke-train", f"with that release, {excerpt(error, 200)}")
    return None
