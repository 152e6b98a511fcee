"""From a change of outcome to its boundary, and to a rule that is reproduced there."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ftenv.commands.bisect.command import bisect
from ftenv.commands.bisect.request import BisectReporter, BisectRequest, BisectResult
from ftenv.core.files import read_text
from ftenv.core.pin import Pin
from ftenv.core.reporter import Reporter
from ftenv.core.writing import write_together
from ftenv.database.database import Database, load_database
from ftenv.database.folders import Folders
from ftenv.database.reproductions import Reproduction
from ftenv.database.rules import Rule
from ftenv.database.sweeps import Boundary, format_pins
from ftenv.judge.drafts.draft import DRAFT_MARK
from ftenv.maintain.reproduce.rules import script_of, verify_rule
from ftenv.maintain.reproduce.verify import record_reproduction
from ftenv.maintain.sweep.changes import OutcomeChange
from ftenv.maintain.sweep.stacks import lock_again

DRAFTS_FOLDER = "drafts"


def bisect_change(
    change: OutcomeChange, scratch: Path, database: Database, matrices: Path | None, reporter: BisectReporter
) -> tuple[Boundary, BisectResult]:
    """Run `ftenv bisect` between the two stacks. Its files go into `scratch`, an empty folder.

    It gets locks. Given only the covered pins, it would lend each end the packages that only the other has.
    """
    good = scratch / "passing"
    bad = scratch / "failing"
    lock_again(change.passing, database, good)
    lock_again(change.failing, database, bad)
    request = BisectRequest(
        good=str(good),
        bad=str(bad),
        scenarios=[change.scenario],
        cpu=True,
        output=scratch / "result",
        matrices=matrices,
    )
    result = bisect(request, reporter)
    moves = [move for culprit in result.culprits for move in (culprit.move, *culprit.along)]
    boundary = Boundary(
        scenario=change.scenario,
        passing=change.passing.release,
        failing=change.failing.release,
        good=_as_text(move.before for move in moves),
        bad=_as_text(move.after for move in moves),
        exact=result.is_exact,
    )
    return boundary, result


def _as_text(pins: Iterable[Pin | None]) -> str:
    return format_pins({pin.name: pin.version for pin in pins if pin and pin.version})


def keep_draft(rule: Path, script: Path, folder: Path, reporter: Reporter) -> Reproduction:
    """Put a bisection's draft in `folder`'s drafts, which no command loads unasked, and run its reproduction."""
    drafts = folder / DRAFTS_FOLDER
    write_together({drafts / "rules" / path.name: read_text(path) for path in (rule, script)})
    database = load_database(drafts)
    draft = next(each for each in database.rules if each.id == rule.stem)
    run = verify_rule(draft, database, reporter)
    record_reproduction(drafts, run)
    return run


def reproduce_known(
    rule: Rule, script: Path, folder: Path, database: Database, reporter: Reporter
) -> Reproduction | None:
    """Run a bisection's script as the reproduction of a rule, and keep it if it holds. Return None if it has one."""
    with_folder = replace(database, folders=Folders((*database.folders.layers, folder)))
    if script_of(rule, with_folder).exists():
        return None

    path = folder / "rules" / f"{rule.id}.py"
    write_together({path: read_text(script).replace(f"{DRAFT_MARK}\n", "")})
    run = None
    try:
        run = verify_rule(rule, with_folder, reporter)
    finally:
        if run and run.outcome == "held":
            record_reproduction(folder, run)
        else:
            path.unlink()
    return run
