"""ftenv sync"""

from collections.abc import Sequence
from pathlib import Path

import click

from ftenv.cli import options as opt
from ftenv.cli.output import Output
from ftenv.commands.lock.stale import stale_report
from ftenv.core.errors import FtenvError
from ftenv.core.finding import Report
from ftenv.core.finding_data import report_data
from ftenv.core.record import to_data
from ftenv.database.database import load_database
from ftenv.judge.fit import judge_fit
from ftenv.readers.lockfile import lock_path, read_lock
from ftenv.system.machine.detect import detect_machine
from ftenv.system.venvs.install import install_lock
from ftenv.system.venvs.venv import Installed


@click.command()
@click.argument("place", type=opt.PATH, default=Path(), metavar="[DIR]", help="The lock, or its folder.")
@click.option("--venv", type=opt.PATH, metavar="DIR", help="Default: .venv beside the lock.")
@click.option("--force", is_flag=True, help="Install even a stale lock, or one that this machine cannot run.")
@click.option("--recreate", is_flag=True, help="Replace the environment instead of updating it.")
@click.option("--yes", is_flag=True, help="Remove packages from an environment that ftenv did not make, unasked.")
@opt.as_json
@opt.container
@opt.matrices
def sync(
    place: Path,
    venv: Path | None,
    force: bool,
    recreate: bool,
    yes: bool,
    as_json: bool,
    python: Path | None,
    matrices: Path | None,
) -> int:
    """Make a virtual environment hold exactly the locked packages.

    \b
    Example: ftenv sync --venv ~/venvs/train
    """
    output, database = Output(as_json=as_json), load_database(matrices)
    path = lock_path(place)
    lock, machine = read_lock(path), detect_machine(database.hardware)
    report = judge_fit(lock, machine, database)
    if report.errors and not force:
        raise FtenvError(
            "this machine contradicts the lock. Lock for it with `ftenv lock --gpu auto`, or install anyway "
            f"with --force.\nwanted: {lock.target.describe()}\nfound: {machine.target.describe()}",
            report.errors,
        )
    stale = stale_report(lock, path, database, force=force)
    report = Report.of(*report.findings, *stale.findings, *stale.not_checked)
    output.report(report)
    venv = venv or path.parent / ".venv"

    def consent(losses: Sequence[Installed]) -> bool:
        output.say(f"\nftenv did not make {venv}. To match the lock, these would be removed from it:", "bold")
        for package in losses:
            output.say(f"  {package}")
        return yes or output.confirm("Remove them?")

    with output.working("Installing"):
        made = install_lock(
            lock,
            path.parent,
            venv,
            database.packages,
            echo=output.progress,
            recreate=recreate,
            consent=consent,
            base=python,
        )
    output.say(
        f"{venv} holds the {len(lock.packages)} locked packages. `ftenv smoke` shows whether it trains.",
        "bold",
    )
    packages = {pin.name: to_data(pin.version) for pin in lock.packages}
    output.document({"venv": str(venv), "python": str(made), "packages": packages, **report_data(report)})
    return 0
