"""lock --verify: install a proposed lock and see it train or run the user's command, and step away from what fails."""

import dataclasses
import re

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.commands.lock.candidates import CandidateFailure, next_proposal
from ftenv.commands.lock.locker import Locker
from ftenv.commands.lock.own_run import try_command
from ftenv.commands.lock.request import LockRequest, LockResult
from ftenv.commands.trial import Trial
from ftenv.core.errors import FtenvError, InputError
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
from ftenv.system.smoke.scenarios import framework_scenarios, verifying_scenarios
from ftenv.system.solvers.uv_failures import FailedBuildError

MAX_CANDIDATES = 3
MAX_CANDIDATES_FOR_A_COMMAND = 6
"""More, since a script shows only one of its misfits at a time, and each step is known to mend one."""
_NEXT_EXCEPTION = re.compile(r"\n\n(?:The above exception|During handling)")
_PACKAGE_FOLDER = re.compile(r"site-packages/(\w+)/")


def verified(locker: Locker, request: LockRequest, reporter: Reporter) -> LockResult:
    """Return the first proposal that passes the request's own command on this machine, or else the smoke train."""
    if request.run is not None and not request.run.strip():
        raise InputError("--run is empty; give a short run of yours, such as 'python train.py --max_steps 2'")
    failures: list[CandidateFailure] = []
    try:
        proposal = _first_that_passes(locker, request, reporter, failures)
    except FtenvError as error:
        if failures:  # they are why this candidate was tried at all
            lines = [str(error), "Before that, these candidates failed:", *(each.text for each in failures)]
            error.args = ("\n".join(lines),)
        raise
    if proposal is None:
        verb = "ran the command" if request.run else "trained"
        lines = [f"no candidate {verb}, so nothing was written:", *(each.text for each in failures)]
        if request.run and len(failures) < MAX_CANDIDATES_FOR_A_COMMAND:
            lines.append(
                "No other lock mends that within your requirements, your code's needs and the failures before."
            )
        raise FtenvError("\n".join(lines), failures[-1].findings)
    return proposal


def _first_that_passes(
    locker: Locker, request: LockRequest, reporter: Reporter, failures: list[CandidateFailure]
) -> LockResult | None:
    """Try one candidate after another, and add each failure to `failures`."""
    database = locker.goal.database
    machine = detect_machine(database.hardware)
    most = MAX_CANDIDATES_FOR_A_COMMAND if request.run else MAX_CANDIDATES
    proposal = locker.propose()
    exclusions: list[Exclusion] = []
    for number in range(1, most + 1):
        lock = proposal.lock
        if errors := judge_fit(lock, machine, database).errors:
            raise FtenvError("this machine cannot run the lock, so it cannot verify it", errors)
        stack = _describe_core(lock, database)
        reporter.progress(f"Candidate {number} of at most {most}: {stack}")

        outcome = _try(lock, locker, machine.target, request, reporter)
        if isinstance(outcome, Lock):
            return dataclasses.replace(proposal, lock=outcome)
        failures.append(dataclasses.replace(outcome, text=f"  {stack}: {outcome.text}"))
        if number == most:
            break
        following = next_proposal(locker, lock, outcome, exclusions)
        if following is None:
            break
        proposal, exclusion = following
        exclusions.append(exclusion)
    return None


def _try(
    lock: Lock, locker: Locker, machine: Target, request: LockRequest, reporter: Reporter
) -> Lock | CandidateFailure:
    """Install the lock and put it to the test. Return it with a record of that, or why it failed."""
    goal = locker.goal
    with Trial(reporter) as trial:
        try:
            trial.install_lock(lock, locker.folder, goal.database.packages, base=request.python)
        except FailedBuildError as error:
            reporter.progress(f"Failed: {error.failure}")
            return _failed_build(error.failure, lock, goal)
        if request.run:
            return try_command(request.run, lock, trial, goal, machine, request.matrices, reporter)
        return _try_to_train(lock, trial, goal, machine, reporter)


def _try_to_train(lock: Lock, trial: Trial, goal: Goal, machine: Target, reporter: Reporter) -> Lock | CandidateFailure:
    plan = plan_for(machine)
    reporter.progress(f"Training on {plan.describe()}")
    launches = goal.database.launches
    frameworks = framework_scenarios(launches, {pin.name for pin in lock.everything})
    scenarios = verifying_scenarios(goal.features_in_use, lock.models, frameworks)
    result = trial.run_smoke(plan, scenarios=scenarios, launches=launches)
    if result.error is None:
        run = as_run(result, trial.interpreter, str(lock.target.arch))
        return replace(lock, verification=lock.verification.trained([str(run)], run.untrained))

    if result.has_only_flaws:
        # Older releases have these flaws too, so stepping back is not worth its installs.
        raise FtenvError(
            "the lock trains wrongly in some uses, so nothing was written:\n"
            f"  {_describe_core(lock, goal.database)}: {result.error}\n"
            "Allow newer releases, or lock without --verify to accept this."
        )
    reporter.progress(f"Failed: {result.error}")
    return _failed_train(result, lock, goal)


def _failed_build(failure: UnbuildableError, lock: Lock, goal: Goal) -> CandidateFailure:
    """The way out is any other release, if the user's limit allows one."""
    pin = failure.pin
    text = str(failure).replace("\n", "\n  ")
    others = SpecifierSet(f"!={pin.version}")
    is_locked = any(each.name == pin.name and each.version == pin.version for each in lock.packages)
    if not is_locked or (others & goal.specifier(pin.name)).is_unsatisfiable():  # a build's own tool is not locked
        return CandidateFailure(text)
    step = Exclusion(Remedy(pin.name, others), was=pin.version, rule="failed-build", reason="its sdist fails to build")
    return CandidateFailure(text, [step])


def _failed_train(result: SmokeResult, lock: Lock, goal: Goal) -> CandidateFailure:
    """The ways out are a step back for each suspect that may move."""
    versions = {pin.name: pin.version for pin in lock.packages}
    steps = []
    for package in _suspects(result.traceback, goal.database):
        version = versions.get(package)
        if version and (step := _step_back(package, version, goal, str(result.error))):
            steps.append(step)
    return CandidateFailure(f"{result.error} (see {result.log})", steps)


def _describe_core(lock: Lock, database: Database) -> str:
    core = [pin for pin in lock.everything if pin.name in database.packages.core and not pin.url]
    return ", ".join(pin.requirement for pin in core)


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
