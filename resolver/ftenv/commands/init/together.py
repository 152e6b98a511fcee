"""Which of a project's training scripts one lock can serve. The planner is asked, and no index."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from ftenv.commands.code import CodeRequest, read_needs
from ftenv.commands.lock.code import unmet_uses
from ftenv.commands.lock.goal import make_goal
from ftenv.commands.lock.reading import RequestOrigin, read_lists
from ftenv.commands.lock.request import LockRequest
from ftenv.core.errors import InputError, NoSolutionError
from ftenv.core.finding import NotChecked
from ftenv.core.pin import Pin
from ftenv.core.target_flags import TargetFlags
from ftenv.database.database import Database
from ftenv.judge.planner.goal import Goal
from ftenv.judge.planner.lessons import Lessons
from ftenv.judge.planner.solution import best_solution
from ftenv.readers.config import Config

MAX_SCRIPTS = 12


def fitting_together(config: Config, folder: Path, database: Database) -> tuple[tuple[str, ...], list[NotChecked]]:
    """Return the scripts to record, and a note for each that is left out because it clashes.

    Those that fit the newest releases are kept first. If none has a lock even alone, all are kept, and `lock` says why.
    """
    scripts = config.scripts or ()
    if not 1 < len(scripts) <= MAX_SCRIPTS:
        return scripts, []
    try:
        plans = _Plans(_goal(config, folder, database), folder)
        together = plans.fit(scripts)
        if together and not together.unmet:
            return scripts, []
        alone = {script: fit for script in scripts if (fit := plans.fit([script]))}
        kept: list[str] = []
        for script in sorted(alone, key=lambda script: alone[script].merit, reverse=True):
            joined = plans.fit([*kept, script])
            if joined and all(joined.serves_as_well_as(alone[each]) for each in (*kept, script)):
                kept.append(script)
    except InputError:  # `lock` will say what is wrong with the requirements
        return scripts, []
    if not kept:
        return scripts, []

    notes = []
    for script in scripts:
        if script not in kept:
            others = "the other scripts" if script in alone else "the requirements"
            reason = f"it is left out, since no stack fits it and {others}; name it with --script to lock for it"
            notes.append(NotChecked(script, reason))
    return tuple(sorted(kept)), notes


def _goal(config: Config, folder: Path, database: Database) -> Goal:
    origin = RequestOrigin("the project", config, files=[folder / name for name in config.files])
    wanted = read_lists(origin, (), (), (), offline=True)
    flags = config.target if config.target.names_a_gpu else TargetFlags(gpu="cpu").over(config.target)
    goal, _ = make_goal(LockRequest(features=config.features, flags=flags), wanted, None, database, redetect=True)
    return goal


@dataclass(frozen=True)
class _Fit:
    """How the best plan serves some scripts. A use is known by what it does."""

    met: frozenset[str]
    unmet: frozenset[str]
    """Those that a run may get to, and that the plan does not fit."""
    releases: tuple[Version, ...]
    """Those of the packages that date code."""

    @property
    def merit(self) -> tuple[int, tuple[Version, ...]]:
        return -len(self.unmet), self.releases

    def serves_as_well_as(self, other: "_Fit") -> bool:
        return self.unmet.isdisjoint(other.met)


@dataclass(frozen=True)
class _Plans:
    goal: Goal
    folder: Path

    def fit(self, scripts: Sequence[str]) -> _Fit | None:
        """Return None if the scripts have no plan."""
        database = self.goal.database
        code = read_needs(CodeRequest([self.folder / script for script in scripts], offline=True), database).needs
        try:
            versions = best_solution(replace(self.goal, code=code), Lessons()).versions
        except NoSolutionError:
            return None
        unmet = frozenset(unmet_uses(code, [Pin(name, version) for name, version in versions.items()]))
        return _Fit(
            met=frozenset(contract.does for contract in code.contracts) - unmet,
            unmet=unmet,
            releases=tuple(versions.get(name) or Version("0") for name in database.code.dating_pins),
        )
