"""ftenv lock"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import click

from ftenv.cli import options as opt
from ftenv.cli.output import Output
from ftenv.commands.lock.command import lock as run_lock
from ftenv.commands.lock.reading import is_file_name
from ftenv.commands.lock.request import LockRequest, LockResult
from ftenv.core.finding_data import report_data
from ftenv.core.record import to_data
from ftenv.core.target_flags import TargetFlags
from ftenv.database.database import load_database
from ftenv.database.stacks import CORE

_EVERYTHING = "*"


class LockCommand(click.Command):
    """In `--upgrade requirements.txt` and `--upgrade 'peft>=0.10'`, what follows is no value of the option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = []
        for word, following in zip(args, [*args[1:], ""], strict=False):
            is_name = re.fullmatch(r"\w[\w.,-]*", following) and not is_file_name(following)
            words.append(f"--upgrade={_EVERYTHING}" if word in ("--upgrade", "-U") and not is_name else word)
        return super().parse_args(ctx, words)


@click.command(cls=LockCommand)
@click.argument("specs", nargs=-1, metavar="[SPEC]...", help="Such as 'transformers>=4.48'.")
@click.option(
    "--requirement",
    "-r",
    "files",
    multiple=True,
    type=opt.PATH,
    metavar="FILE",
    help="A requirements file, pyproject.toml, environment.yml or ftenv.toml.",
)
@click.option(
    "--editable", "-e", "editables", multiple=True, metavar="DIR", help="A local project, to install editable."
)
@click.option("--extra", "extras", multiple=True, metavar="NAME", help="Also lock this extra of pyproject.toml.")
@click.option("--group", "groups", multiple=True, metavar="NAME", help="Also lock this dependency group of it.")
@opt.with_features
@opt.target
@click.option("--output", "-o", "folder", type=opt.PATH, default=Path(), metavar="DIR", help="The lock's folder.")
@click.option("--upgrade", "-U", multiple=True, metavar="[PKG]", help="Let go of the existing pins, or of PKG's.")
@click.option("--check", is_flag=True, help="Write nothing; fail if the lock is stale or known-bad.")
@click.option(
    "--format",
    "export",
    type=click.Choice(["requirements", "pylock"]),
    default="requirements",
    help="pylock also writes pylock.toml (PEP 751).",
)
@click.option("--resolver", type=click.Choice(["uv", "pip-tools"]), help="The solver. Default: uv.")
@click.option(
    "--torch-index", metavar="URL", envvar="FTENV_TORCH_INDEX", help="A mirror of PyTorch's index, without /cuXXX."
)
@opt.as_json
@click.option("--latest/--no-latest", default=None, help="Take the newest releases, even past the database.")
@click.option("--relax/--no-relax", default=None, help="If the pins cannot work, make the smallest change.")
@click.option("--allow", multiple=True, metavar="RULE", help="Override a rule, by its id.")
@click.option("--keep", metavar="torch[==V]", help="Lock around an installed torch, such as a container's.")
@opt.container
@click.option("--verify", is_flag=True, help="Install and smoke-train the lock before writing it.")
@click.option(
    "--flash-attn-wheels", metavar="URL", envvar="FTENV_FLASH_ATTN_WHEELS", help="A mirror of flash-attn's releases."
)
@click.option("--offline", is_flag=True, help="Use only the known-good stacks and uv's cache.")
@opt.matrices
def lock(
    specs: Sequence[str],
    files: Sequence[Path],
    editables: Sequence[str],
    extras: Sequence[str],
    groups: Sequence[str],
    offline: bool,
    features: Sequence[str],
    flags: TargetFlags,
    folder: Path,
    upgrade: Sequence[str],
    check: bool,
    export: Literal["requirements", "pylock"],
    resolver: Literal["uv", "pip-tools"] | None,
    torch_index: str | None,
    as_json: bool,
    latest: bool | None,
    relax: bool | None,
    allow: Sequence[str],
    keep: str | None,
    python: Path | None,
    verify: bool,
    flash_attn_wheels: str | None,
    matrices: Path | None,
) -> int:
    """Pin a stack that trains on the target GPU.

    \b
    Example: ftenv lock 'transformers>=4.48' --with qlora --instance g5.24xlarge --driver 535
    """
    output, database = Output(as_json=as_json), load_database(matrices)
    specs = [*specs, *(f"-e {place}" for place in editables)]
    given = LockRequest(specs, files, opt.features(features), flags, resolver, torch_index, folder)
    options = replace(given, latest=latest, relax=relax, allow=opt.features(allow), keep=keep, python=python)
    options = replace(options, extras=opt.features(extras), groups=opt.features(groups), offline=offline)
    names = [name for value in upgrade for name in value.split(",") if name]
    options = replace(options, wheel_mirror=flash_attn_wheels, pylock=export == "pylock", check=check, verify=verify)
    options = replace(options, upgrade=names, upgrade_all=_EVERYTHING in names, matrices=matrices)
    outcome = run_lock(options, output)
    if check:
        return _checked(outcome, output)
    _show(outcome, output)
    output.age(database.date)
    output.document({**_data(outcome), "files": list(map(str, outcome.written))})
    return 0


def _data(outcome: LockResult) -> dict[str, Any]:
    lock = outcome.lock
    return {
        "target": to_data(lock.target),
        "packages": {pin.name: to_data(pin.version) for pin in lock.packages},
        "decisions": to_data(lock.decisions),
        "verification": to_data(lock.verification),
        **report_data(outcome.report),
    }


def _show(outcome: LockResult, output: Output) -> None:
    lock, proof = outcome.lock, outcome.lock.verification
    versions = {pin.name: pin.version or pin.url for pin in lock.everything}
    output.say(f"Target: {lock.target.describe()}")
    output.say(f"From:   {outcome.origin}")
    output.say(f"Stack:  {', '.join(f'{name} {versions[name]}' for name in CORE if name in versions)}\n")
    for decision in lock.decisions:
        output.say(f"  {decision}")
    if outcome.previous:
        before = {pin.name: pin.version or pin.url for pin in outcome.previous.everything}
        moved = [f"{name} {before[name]} -> {now}" for name, now in versions.items() if before.get(name, now) != now]
        added, removed = len(versions.keys() - before.keys()), len(before.keys() - versions.keys())
        output.say(f"\nSince the last lock: {added} added, {removed} removed, {', '.join(moved) or 'none'} changed.")
    output.report(outcome.report)
    if proof.level == "trained":
        output.say(f"\nTrained: this lock passed the smoke train ({'; '.join(proof.trained_on)}).")
    elif proof.stack:
        output.say(f"\nKnown-good: stack {proof.stack} passed the smoke train ({'; '.join(proof.trained_on)}).")
    else:
        known = "Checked against the database, but" if proof.level == "checked" else "Unknown to the database, and"
        output.say(f"\n{known} not seen to train: run `ftenv sync` and `ftenv smoke`, or lock with --verify.")
    output.say(f"Locked {len(lock.packages)} packages in {', '.join(map(str, outcome.written))}", "bold")


def _checked(outcome: LockResult, output: Output) -> int:
    for reason in outcome.stale:
        output.say(f"stale: {reason}")
    output.report(outcome.report)
    problems = ["stale"] * bool(outcome.stale) + ["known-bad"] * bool(outcome.report.errors)
    verdict = f"{' and '.join(problems)}; run `ftenv lock`" if problems else "up to date, and no rule forbids it"
    output.say(f"The lock is {verdict}.", "bold")
    output.document({**_data(outcome), "ok": not problems, "stale": outcome.stale})
    return 1 if problems else 0
