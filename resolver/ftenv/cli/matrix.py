"""ftenv matrix"""

from collections.abc import Sequence
from pathlib import Path

import click

from ftenv.cli import options as opt
from ftenv.cli.output import Output
from ftenv.cli.overview import html, show
from ftenv.core.errors import InputError, suggest
from ftenv.core.folders import cache_folder
from ftenv.core.record import to_data
from ftenv.core.versions import spelled
from ftenv.database.database import load_database
from ftenv.database.frames.lint import lint_frames
from ftenv.database.lint import lint_database
from ftenv.maintain.reproduce.rules import lint_reproductions
from ftenv.maintain.reproduce.verify import record_reproduction, verify_boundaries
from ftenv.system.settings.tools import pip_settings, uv_settings


@click.group(commands=[show, html], no_args_is_help=False)
def matrix() -> None:
    """Look into, check, regenerate and verify the database.

    \b
    Example: ftenv matrix show --gpu A10G --driver 535
    """


@matrix.command()
@click.argument("folder", type=opt.PATH, required=False, metavar="[DIR]", help="Default: the bundled database.")
@opt.as_json
def check(folder: Path | None, as_json: bool) -> int:
    """Check every file against its schema, and the files against one another.

    \b
    Example: ftenv matrix check our-rules
    """
    output, counts = Output(as_json=as_json), {}
    if folder and not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    try:
        database = load_database(folder)
    except InputError as error:
        problems = [str(error)]
    else:
        problems = [*lint_database(database), *lint_frames(database), *lint_reproductions(database)]
        counts = {
            "gpus": len(database.hardware.gpus),
            "instances": len(database.hardware.instances),
            "torch_builds": len(database.torch),
            "rules": len(database.rules),
            "contracts": len(database.contracts),
            "stacks": len(database.stacks),
        }
    for problem in problems:
        output.say(problem, "red")
    summary = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items())
    output.say(f"{len(problems)} problem(s)" if problems else f"The database is sound: {summary}", "bold")
    output.document({"ok": not problems, "problems": problems, "counts": counts})
    return 1 if problems else 0


@matrix.command()
@click.argument(
    "packages", nargs=-1, metavar="[TABLE]...", help="A package, contracts, frames or releases. Default: all."
)
@click.option("--output", "-o", "folder", type=opt.PATH, default=Path("matrices"), metavar="DIR", help="The database.")
@opt.as_json
def refresh(packages: Sequence[str], folder: Path, as_json: bool) -> int:
    """Regenerate the builds, contracts, frames and releases in DIR from the package index.

    \b
    Example: ftenv matrix refresh torch triton -o newer
    """
    try:
        from ftenv.maintain.refresh.contracts import refresh_contracts
        from ftenv.maintain.refresh.frames import refresh_frames
        from ftenv.maintain.refresh.releases import refresh_releases
        from ftenv.maintain.refresh.tables import PACKAGES, refresh_table
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}: install ftenv with its `refresh` extra") from None
    mined = {
        "contracts": refresh_contracts,
        "frames": refresh_frames,
        "releases": refresh_releases,
    }
    parts = (*PACKAGES, *mined)
    for name in packages:
        if name not in parts:
            raise InputError(f"there is no table for {name!r}.{suggest(name, parts)}")
    output, index = Output(as_json=as_json), (pip_settings() | uv_settings()).index_url
    cache = cache_folder()
    written: list[str] = []
    for name in packages or parts:
        if name in mined:
            written += map(str, mined[name](folder, cache / "contracts", index, output.progress))
        else:
            written.append(str(refresh_table(name, folder, cache / "wheels", index, output.progress)))
    output.say(f"Wrote {len(written)} file(s) in {folder}")
    output.document({"files": written})
    return 0


@matrix.command()
@click.argument("text", metavar="TEXT", help="Part of a name, or a package.")
@opt.as_json
@opt.matrices
def contracts(text: str, as_json: bool, matrices: Path | None) -> int:
    """Look a name up: who needs it, and which releases lack it.

    \b
    Example: ftenv matrix contracts clear_device_cache
    """
    output, database = Output(as_json=as_json), load_database(matrices)
    every = [*((each, True) for each in database.contracts), *((each, False) for each in database.other_contracts)]
    found = [(each, blocks) for each, blocks in every if text in each.name or text in (each.user, each.needs)]
    for contract, blocks in found:
        ranges = (
            f"{name} {' or '.join(spelled(span) or 'any' for span in spans)}" for name, spans in contract.when.items()
        )
        output.say(f"{contract.at} {contract.describe()}", "bold")
        output.say(f"  {'breaks training' if blocks else 'breaks only code that gets there'}: {' with '.join(ranges)}")
    if not found:
        output.say(f"No contract names {text!r}: no covered release is known to lack it where another needs it.")
    output.document({"contracts": [{"id": each.id, **to_data(each), "blocks": blocks} for each, blocks in found]})
    return 0


@matrix.command()
@click.argument("ids", nargs=-1, metavar="[RULE]...", help="Default: every rule with a reproduction.")
@click.option(
    "--contracts", "sample", type=click.IntRange(0), default=0, metavar="N", help="Verify N random contracts instead."
)
@click.option("--seed", type=int, default=0, help="For the random choice.")
@click.option("--output", "-o", "folder", type=opt.PATH, metavar="DIR", help="Record the results in this database.")
@opt.as_json
@opt.matrices
def verify(
    ids: Sequence[str], sample: int, seed: int, folder: Path | None, as_json: bool, matrices: Path | None
) -> int:
    """Install the bad and the good side of a boundary, and run the reproduction on each.

    \b
    Example: ftenv matrix verify transformers-ddp-no-sync-inverted -o matrices
    """
    output, database = Output(as_json=as_json), load_database(matrices)
    runs = []
    for run in verify_boundaries(database, ids, sample, seed, output.progress):
        runs.append(run)
        label = f"{run.id} ({run.name})" if run.name else run.id
        output.say(
            f"{run.outcome}: {label}: {run.seen}", {"held": "green", "refuted": "red"}.get(run.outcome, "yellow")
        )
        if folder:
            record_reproduction(folder, run)
    held = sum(run.outcome == "held" for run in runs)
    output.say(f"{held} of {len(runs)} held", "bold")
    output.document({"ok": held == len(runs), "runs": to_data(runs)})
    return 0 if held == len(runs) else 1
