"""ftenv sync"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from ftenv.cli.options import (
    AsJson,
    ForceInstall,
    KeptPython,
    Matrices,
    VenvFolder,
    Verbose,
    argument,
    new_app,
    option,
)
from ftenv.cli.output import Output
from ftenv.commands.sync import SyncReporter, SyncRequest, sync
from ftenv.core.finding_data import report_data
from ftenv.core.record import to_data
from ftenv.system.venvs.venv import Installed

app = new_app()


class _SyncOutput(Output, SyncReporter):
    def would_remove(self, venv: Path, packages: Sequence[Installed]) -> None:
        self.say(f"\nftenv did not make {venv}. To match the lock, these would be removed from it:", "bold")
        for package in packages:
            self.say(f"  {package}")


@app.command("sync")
def sync_command(
    *,
    place: Annotated[Path, argument(metavar="DIR", help="The lock, or its folder.")] = Path(),
    venv: VenvFolder = None,
    force: ForceInstall = False,
    recreate: Annotated[bool, option("--recreate", help="Replace the environment instead of updating it.")] = False,
    yes: Annotated[
        bool, option("--yes", help="Remove packages from an environment that ftenv did not make, unasked.")
    ] = False,
    python: KeptPython = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
    matrices: Matrices = None,
) -> int:
    """Make a virtual environment hold exactly the locked packages.

    \b
    Example: ftenv sync --venv ~/venvs/train
    """
    request = SyncRequest(place, venv, force=force, recreate=recreate, yes=yes, python=python, matrices=matrices)
    output = _SyncOutput(as_json=as_json, verbose=verbose)
    result = sync(request, output)

    pins = result.lock.packages
    output.say(f"{result.venv} holds the {len(pins)} locked packages. `ftenv smoke` shows whether it trains.", "bold")
    output.document(
        {
            "venv": str(result.venv),
            "python": str(result.python),
            "packages": {pin.name: to_data(pin.version) for pin in pins},
            **report_data(result.report),
        }
    )
    return 0
