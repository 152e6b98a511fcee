"""The `bisect` command."""

from dataclasses import replace
from functools import partial

from ftenv.commands.bisect.check import StackCheck, WrongEndError
from ftenv.commands.bisect.command_check import CommandCheck
from ftenv.commands.bisect.conclusion import Conclusion
from ftenv.commands.bisect.ends import Ends, installable_ends, other_pythons, trial_target
from ftenv.commands.bisect.installer import StackInstaller
from ftenv.commands.bisect.journal import Journal, stack_key
from ftenv.commands.bisect.output import unused_folder
from ftenv.commands.bisect.releases import releases_between
from ftenv.commands.bisect.request import BisectReporter, BisectRequest, BisectResult
from ftenv.commands.bisect.smoke_check import SmokeCheck
from ftenv.commands.bisect.trials import TrialRunner
from ftenv.commands.database import open_database
from ftenv.commands.diff.reading import SnapshotReader
from ftenv.commands.options import refuse_options, refuse_short_timeout
from ftenv.commands.trial import Trial
from ftenv.core.errors import InputError
from ftenv.core.lock import environment_of
from ftenv.core.target_flags import TargetFlags
from ftenv.database.database import Database
from ftenv.judge.bisection.number import WatchedNumber
from ftenv.judge.bisection.obstacles import planned_obstacles
from ftenv.judge.bisection.search import find_culprits
from ftenv.judge.bisection.space import StackSpace
from ftenv.judge.changes.findings import only_in
from ftenv.judge.changes.packages import moves_between
from ftenv.judge.changes.suspects import rank_suspects
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.system.smoke.plan import plan_for
from ftenv.system.smoke.scenarios import chosen_scenarios, framework_scenarios, refuse_unknown

TIMEOUT = 1800
TOLERANCE = "1%"


def bisect(request: BisectRequest, reporter: BisectReporter) -> BisectResult:
    """Find the releases that make the bad end fail. A range that skips leave is a result, not an exception."""
    watched = _check_request(request)
    database = open_database(request.matrices)
    refuse_unknown(_scenario_names(request), database.launches)
    unused_folder(request.output)
    known = database if request.rules else replace(database, rules=())

    reader = SnapshotReader(known, reporter, TargetFlags(), database.features.expand(request.features), request.stdin)
    good, bad = reader.read_both(request.good, request.bad)
    features = good.environment.features | bad.environment.features
    target = trial_target(good, bad, request.python_version, database, cpu=request.cpu)
    with reporter.working("Reading both ends"):
        ends = installable_ends(good, bad, target, database, reporter)
    space = _space(ends, features, known, reporter)
    check = _check(request, watched, ends, features, database, reporter)

    inputs = (stack_key(ends.good.values()), stack_key(ends.bad.values()), target, check.inputs)
    journal = Journal(inputs, reporter)
    if request.restart:
        journal.forget()
    elif journal:
        reporter.progress("Resuming a search that was cut short; --restart would begin anew")
    notes = list(other_pythons([good, bad], target))
    for note in notes:
        reporter.progress(note)

    with Trial(reporter) as trial:
        runner = TrialRunner(space, StackInstaller(trial, ends, database), check, journal, reporter)
        try:
            notes += check.check_ends(runner.observe_end)
        except WrongEndError:
            journal.forget()
            raise
        bisection = find_culprits(space, runner.judge)
    conclusion = Conclusion(runner, check, ends, bad.lock, database, notes)
    result = conclusion.write(bisection, unused_folder(request.output))
    journal.forget()
    return result


def _check_request(request: BisectRequest) -> WatchedNumber | None:
    """Refuse options that do not go together, and return the number to watch."""
    if request.timeout is not None:
        refuse_short_timeout(request.timeout)
    if request.command:
        refuse_options({"--scenario": request.scenarios, "--cpu": request.cpu}, "is for the smoke train, not a command")
    else:
        refuse_options({"--number": request.number}, "reads a command's output; give one after --")
    if request.number is None:
        refuse_options({"--tolerance": request.tolerance}, "needs --number")
        return None
    return WatchedNumber.parse(request.number, TOLERANCE if request.tolerance is None else request.tolerance)


def _scenario_names(request: BisectRequest) -> list[str]:
    return [name.strip() for value in request.scenarios for name in value.split(",")]


def _space(ends: Ends, features: frozenset[str], database: Database, reporter: BisectReporter) -> StackSpace:
    moves = moves_between(ends.good, ends.bad)
    if not moves:
        raise InputError("the two ends have the same packages; `ftenv diff` shows what else differs")
    target = ends.uv.target
    before = evaluate(environment_of(tuple(ends.good.values()), features), target, database)
    after = evaluate(environment_of(tuple(ends.bad.values()), features), target, database)
    suspects = rank_suspects(moves, only_in(after, before), database)

    reporter.progress("1 package differs" if len(moves) == 1 else f"{len(moves)} packages differ")
    for suspect in suspects:
        reporter.detail(f"Suspect {suspect.move}: {suspect.reason}")
    return StackSpace(
        ends.good,
        ends.bad,
        weights={suspect.move.name: suspect.weight for suspect in suspects},
        list_releases=partial(releases_between, ends=ends, database=database),
        obstacles_on=partial(planned_obstacles, features=features, target=target, database=database),
        held=database.packages.core,
    )


def _check(
    request: BisectRequest,
    watched: WatchedNumber | None,
    ends: Ends,
    features: frozenset[str],
    database: Database,
    reporter: BisectReporter,
) -> StackCheck:
    timeout = request.timeout or TIMEOUT
    target = ends.uv.target
    if request.command:
        return CommandCheck(request.command, watched, timeout, target.describe(), reporter)
    names = _scenario_names(request)
    frameworks = framework_scenarios(database.launches, ends.good.keys() & ends.bad.keys(), names)
    scenarios = chosen_scenarios(names, features, (), frameworks)
    return SmokeCheck(plan_for(target), scenarios, database.launches, timeout)
