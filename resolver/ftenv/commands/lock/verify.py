"""lock --verify: install a proposed lock and see it train, and step away from what fails."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.commands.lock.locker import Locker
from ftenv.commands.lock.request import LockRequest, LockResult
from ftenv.commands.trial import Trial
from ftenv.core.errors import FtenvError, NoSolutionError
from ftenv.core.finding import Remedy
from ftenv.core.lock import Lock
from ftenv.core.reporter import Reporter
from ftenv.core.secrets.text import excerpt
from ftenv.core.solving import UnbuildableError
from ftenv.core.target import Target
from ftenv.core.versions import public, without_tags
from ftenv.database.database import Database
from ftenv.judge.fit import judge_fit
from ftenv.judge.planner.goal import Exclusion, Goal
from ftenv.system.machine.detect import detect_machine
from ftenv.system.smoke.plan import plan_for
from ftenv.system.smoke.record import as_run
from ftenv.system.smoke.result import SmokeResult
from ftenv.system.smoke.scenarios import verifying_scenarios
from ftenv.system.solvers.uv_failures import FailedBuildError

MAX_CANDIDATES = 3
_NEXT_EXCEPTION = re.compile(r"\n\n(?:The above exception|During handling)")
_PACKAGE_FOLDER = re.compile(r"site-packages/(\w+)/")


@dataclasses.dataclass(frozen=True)
class _Failure:
    """Why a candidate was not seen to train."""

    text: str
    ways_out: Sequence[Exclusion] = ()
    """The steps that may lead to one that does, the likeliest first."""


def verified(locker: Locker, request: LockRequest, reporter: Reporter) -> LockResult:
    """Return the first proposal that trains on this machine. `python` has the torch that the lock keeps, if any."""
    failures: list[str] = []
    try:
        proposal = _first_that_trains(locker, request.python, reporter, failures)
    except FtenvError as error:
        if failures:  # they are why this candidate was tried at all
            error.args = ("\n".join([str(error), "Before that, these candidates failed:", *failures]),)
        raise
    if proposal is None:
        raise FtenvError("\n".join(["no candidate trained, so nothing was written:", *failures]))
    return proposal


def _first_that_trains(
    locker: Locker, python: Path | None, reporter: Reporter, failures: list[str]
) -> LockResult | None:
    """Try one candidate after another, and add a line to `failures` for each that fails."""
    database = locker.goal.database
    machine = detect_machine(database.hardware)
    proposal = locker.propose()
    exclusions: list[Exclusion] = []
    for number in range(1, MAX_CANDIDATES + 1):
        lock = proposal.lock
        if errors := judge_fit(lock, machine, database).errors:
            raise FtenvError("this machine cannot run the lock, so it cannot verify it", errors)
        stack = _describe_core(lock, database)
        reporter.progress(f"Candidate {number} of at most {MAX_CANDIDATES}: {stack}")

        outcome = _try(lock, locker, machine.target, python, reporter)
        if isinstance(outcome, Lock):
            return dataclasses.replace(proposal, lock=outcome)
        failures.append(f"  {stack}: {outcome.text}")
        if number == MAX_CANDIDATES:
            break
        following = _next_proposal(locker, lock, outcome, exclusions)
        if following is None:
            break
        proposal, exclusion = following
        exclusions.append(exclusion)
    return None


def _try(lock: Lock, locker: Locker, machine: Target, python: Path | None, reporter: Reporter) -> Lock | _Failure:
    """Install the lock and train with it. Return it marked as trained, or why it failed."""
    goal = locker.goal
    with Trial(reporter) as trial:
        try:
            trial.install_lock(lock, locker.folder, goal.database.packages, base=python)
        except FailedBuildError as error:
            reporter.progress(f"Failed: {error.failure}")
            return _failed_build(error.failure, lock, goal)
        plan = plan_for(machine)
        reporter.progress(f"Training on {plan.describe()}")
        result = trial.run_smoke(plan, scenarios=verifying_scenarios(goal.features_in_use))
        interpreter = trial.interpreter
    if result.error is None:
        run = as_run(result, interpreter, str(lock.target.arch))
        return replace(lock, verification=lock.verification.trained([str(run)]))

    if result.has_only_flaws:
        # Older releases have these flaws too, so stepping back is not worth its installs.
        raise FtenvError(
            "the lock trains wrongly in some uses, so nothing was written:\n"
            f"  {_describe_core(lock, goal.database)}: {result.error}\n"
            "Allow newer releases, or lock without --verify to accept this."
        )
    reporter.progress(f"Failed: {result.error}")
    return _failed_train(result, lock, goal)


def _failed_build(failure: UnbuildableError, lock: Lock, goal: Goal) -> _Failure:
    """The way out is any other release, if the user's limit allows one."""
    pin = failure.pin
    text = str(failure).replace("\n", "\n  ")
    others = SpecifierSet(f"!={pin.version}")
    is_locked = any(each.name == pin.name and each.version == pin.version for each in lock.packages)
    if not is_locked or (others & goal.specifier(pin.name)).is_unsatisfiable():  # a build's own tool is not locked
        return _Failure(text)
    step = Exclusion(Remedy(pin.name, others), was=pin.version, rule="failed-build", reason="its sdist fails to build")
    return _Failure(text, [step])


def _failed_train(result: SmokeResult, lock: Lock, goal: Goal) -> _Failure:
    """The ways out are a step back for each suspect that may move."""
    versions = {pin.name: pin.version for pin in lock.packages}
    steps = []
    for package in _suspects(result.traceback, goal.database):
        version = versions.get(package)
        if version and (step := _step_back(package, version, goal, str(result.error))):
            steps.append(step)
    return _Failure(f"{result.error} (see {result.log})", steps)


def _describe_core(lock: Lock, database: Database) -> str:
    core = [pin for pin in lock.everything if pin.name in database.packages.core and not pin.url]
    return ", ".join(pin.requirement for pin in core)


def _next_proposal(
    locker: Locker, failed: Lock, failure: _Failure, exclusions: Sequence[Exclusion]
) -> tuple[LockResult, Exclusion] | None:
    """Return a lock that takes the first way out that leads to one, and that step."""
    for exclusion in failure.ways_out:
        try:
            proposal = locker.propose([*exclusions, exclusion])
        except NoSolutionError:
            continue
        if proposal.lock.relaxed == failed.relaxed:
            return proposal, exclusion
    return None


def _suspects(traceback: str, database: Database) -> list[str]:
    """Return the packages in the first exception's frames, innermost first; then the rest of the core; torch last."""
    first_exception = _NEXT_EXCEPTION.split(traceback)[0]
    folders = _PACKAGE_FOLDER.findall(first_exception)
    names = [folder.replace("_", "-") for folder in reversed(folders)]
    names += database.packages.core
    return sorted(dict.fromkeys(names), key=lambda name: name == "torch")


def _step_back(package: str, version: Version, goal: Goal, error: str) -> Exclusion | None:
    """Return a step to the newest older release that a known-good stack has; else out of this minor series."""
    release = public(version)
    trained = [public(stack.packages[package]) for stack in goal.database.stacks if package in stack.packages]
    older = [each for each in trained if each < release]

    limits = [f"<={max(older)}"] if older else []
    limits += [f"<{version.major}.{version.minor}", f"<{release}"]
    floor = goal.database.features.floors.get(package, Version("0"))
    known = goal.database.releases(package)
    for limit in limits:
        remedy = Remedy(package, SpecifierSet(f"{limit},>={floor}"))
        allowed = remedy.specifier & without_tags(goal.specifier(package))
        if any(allowed.filter(known)) if known else not allowed.is_unsatisfiable():
            reason = f"with that release, {excerpt(error, 200)}"
            return Exclusion(remedy, was=version, rule="failed-smoke-train", reason=reason)
    return None
