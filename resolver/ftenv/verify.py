"""lock --verify: install a proposed lock and see it train, and step away from what fails."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from packaging.specifiers import SpecifierSet

from ftenv import smoke
from ftenv.errors import FtenvError, NoSolutionError
from ftenv.knowledge import CORE
from ftenv.lock import Goal, Lock, Locker, Outcome, Step
from ftenv.machine import detect, inspect
from ftenv.model import Remedy
from ftenv.secrets import excerpt
from ftenv.sync import fit, install
from ftenv.versions import public

MAX_CANDIDATES = 3
_TIMEOUT = 600


def verified(locker: Locker, python: Path | None, say: Callable[[str], None]) -> Outcome:
    """The first proposal that trains on this machine. `python` has the torch that the lock keeps, if it keeps one."""
    goal = locker.goal
    machine = detect(goal.knowledge.hardware)
    outcome, shunned, failures = locker.propose(), list[Step](), []
    for number in range(1, MAX_CANDIDATES + 1):
        lock = outcome.lock
        if errors := fit(lock, machine, goal.knowledge).errors:
            raise FtenvError("this machine cannot run the lock, so it cannot verify it", errors)
        stack = ", ".join(pin.requirement for pin in lock.everything if pin.name in CORE and not pin.url)
        say(f"Candidate {number} of at most {MAX_CANDIDATES}: {stack}")
        with TemporaryDirectory(prefix="ftenv-verify-") as scratch:
            venv = install(lock, locker.folder, Path(scratch), echo=lambda _: None, base=python)
            interpreter, plan = inspect(venv), smoke.plan_for(machine.target)
            say(f"Training on {plan.describe()}")
            result = smoke.run(interpreter, plan, _TIMEOUT, scenarios=smoke.promised(goal.features))
        if result.error is None:
            proof = lock.verification.trained([str(smoke.as_run(result, interpreter, str(lock.target.arch)))])
            return replace(outcome, lock=msgspec.structs.replace(lock, verification=proof))
        say(f"Failed: {result.error}")
        failures.append(f"\n  {stack}: {result.error} (see {result.log})")
        following = _next(locker, lock, result, shunned) if number < MAX_CANDIDATES else None
        if following is None:
            break
        outcome, shunned = following
    raise FtenvError(f"no candidate trained, so nothing was written:{''.join(failures)}")


def _next(locker: Locker, lock: Lock, result: smoke.Result, shunned: list[Step]) -> tuple[Outcome, list[Step]] | None:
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


def _step_back(package: str, lock: Lock, goal: Goal, error: str) -> Step | None:
    """To the newest older release that a known-good stack has; else out of this minor series."""
    version = next(pin.version for pin in lock.packages if pin.name == package)
    if version is None:
        return None
    seen = (stack.packages[package] for stack in goal.knowledge.stacks if package in stack.packages)
    older = max((public(each) for each in seen if public(each) < public(version)), default=None)
    for limit in [*([f"<={older}"] if older else []), f"<{version.major}.{version.minor}", f"<{public(version)}"]:
        remedy = goal.bounded(Remedy(package, SpecifierSet(limit)))
        if goal.admits(remedy, SpecifierSet()):
            return Step(remedy, version, "failed-smoke-train", f"with that release, {excerpt(error, 200)}")
    return None
