"""ftenv doctor --fix"""

import sys
from typing import Any

from ftenv.cli.output import Output
from ftenv.commands.doctor.examine import Examination
from ftenv.commands.doctor.mend import Installer, Mend, propose
from ftenv.core.installation import Origin
from ftenv.core.record import to_data
from ftenv.database.database import Database
from ftenv.judge.fixes.wording import install_command


def offer_fix(
    diagnosis: Examination, database: Database, output: Output, torch_index: str | None, *, yes: bool
) -> dict[str, Any]:
    """Shows the change, makes it if that is confirmed, and returns what happened as JSON data."""
    mend, python, applied = propose(diagnosis, database), diagnosis.executable, False
    if not mend.change:
        why = (
            "No known change of versions clears these errors" if diagnosis.report.errors else "There is no error to fix"
        )
        output.say(f"\n{why}, so nothing was changed.")
    elif python is None:
        _show(mend, diagnosis, output)
        output.say("A pasted environment cannot be changed from here.")
    else:
        installer = Installer(python, diagnosis, database, torch_index)
        with output.working("Resolving"):
            mend = installer.complete(mend)
        _show(mend, diagnosis, output)
        if applied := yes or output.confirm(f"Apply it to {python}?"):
            installer.install(mend, output.progress)
        else:
            output.say(
                f"Nothing was changed.{'' if sys.stdin.isatty() else ' To apply it without a terminal, add --yes.'}"
            )
    now = diagnosis.environment.packages
    return {
        "changes": to_data({name: {"from": now.get(name), "to": version} for name, version in mend.change.items()}),
        "replaces": to_data(_replaced(mend, diagnosis)),
        "clears": [finding.id for finding in mend.clears],
        "command": install_command(mend.change, diagnosis.environment) if mend.change else None,
        "applied": applied,
    }


def _show(mend: Mend, diagnosis: Examination, output: Output) -> None:
    cleared = dict.fromkeys(finding.id for finding in mend.clears)
    output.say(f"\nThe smallest change found for {', '.join(cleared)}:", "bold")
    for name, version in sorted(mend.change.items()):
        output.say(f"  {name}: {diagnosis.environment.packages.get(name) or 'none'} -> {version}")
    output.say(f"  {install_command(mend.change, diagnosis.environment)}", "dim")
    for name, origin in _replaced(mend, diagnosis).items():
        output.say(f"This replaces your own install of {name} ({origin}) with the index's release.", "yellow")
    if left := dict.fromkeys(finding.id for finding in diagnosis.report.errors if finding.id not in cleared):
        output.say(f"It does not clear {', '.join(left)}.", "yellow")
    if "torch" in mend.change and "flash-attn" in diagnosis.environment.packages.keys() - mend.change.keys():
        output.say("flash-attn was compiled against the present torch, so it must then be rebuilt.", "yellow")


def _replaced(mend: Mend, diagnosis: Examination) -> dict[str, Origin]:
    """The packages in the change that came from a folder, a repository or a file."""
    installation = diagnosis.environment.installation
    origins = installation.origins if installation else {}
    return {name: origins[name] for name in sorted(mend.change) if name in origins}
