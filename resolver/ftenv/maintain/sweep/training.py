"""One trial of the sweep."""

import platform
import shutil
from pathlib import Path

from ftenv.commands.trial import Trial
from ftenv.core.anonymous import Anonymizer
from ftenv.core.lock import Lock
from ftenv.database.database import Database
from ftenv.database.scenarios import SCENARIOS
from ftenv.database.stacks import as_on_the_index
from ftenv.database.sweeps import SweptStack, format_pins
from ftenv.maintain.sweep.lines import Stop
from ftenv.system.smoke.plan import CPU_RANKS, SmokePlan
from ftenv.system.smoke.scenarios import PRELIMINARY

PLAN = SmokePlan("cpu", CPU_RANKS)
_TIMEOUT = 900
_MESSAGE_LENGTH = 160


def train(stop: Stop, lock: Lock, trial: Trial, folder: Path, database: Database) -> SweptStack:
    """Install the lock, and run every scenario that trains. A failed import then costs only those that need it."""
    trial.install_lock(lock, folder, database.packages)
    scenarios = [name for name in SCENARIOS if name not in PRELIMINARY]
    result = trial.run_smoke(PLAN, scenarios=scenarios, timeout=_TIMEOUT, keep_going=True)
    if result.log:
        shutil.rmtree(result.log.parent)

    installed = trial.interpreter.packages
    covered = {name: version for name, version in sorted(installed.items()) if version and name in database.covered}
    versions = as_on_the_index(covered, database.torch_for(platform.machine()))
    anonymizer = Anonymizer(installed.keys())
    return SweptStack(
        release=stop.pin,
        day=stop.day,
        pins=format_pins(versions),
        passed=" ".join(scenario.name for scenario in result.scenarios if scenario.outcome == "passed"),
        failed={each.name: anonymizer.text(each.detail)[:_MESSAGE_LENGTH] for each in result.failed},
    )
