"""ftenv matrix show, and ftenv matrix html"""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import click
from packaging.version import InvalidVersion, Version

from ftenv.cli import options as opt
from ftenv.cli.output import Output
from ftenv.core.errors import InputError, suggest
from ftenv.core.finding_data import report_data
from ftenv.core.record import to_data
from ftenv.core.secrets.text import excerpt
from ftenv.core.target import Target
from ftenv.core.target_flags import NAME_A_TARGET, TargetFlags
from ftenv.core.writing import refuse_foreign, write_together
from ftenv.database.database import Database, load_database
from ftenv.database.stacks import CORE
from ftenv.judge.overview.page import matrix_page
from ftenv.judge.overview.releases import Verdict, judge_pins, judge_releases
from ftenv.judge.overview.target import StackVerdict, stacks_on, torch_on
from ftenv.judge.target import resolve_target
from ftenv.readers.requirements.pins import parse_pin
from ftenv.system.machine.detect import detect_machine

_STYLES = {"good": "green", "bad": "red", "unknown": ""}


@click.command()
@click.argument("words", nargs=-1, metavar="[PACKAGE[==VERSION]]...", help="Default: what works on the target.")
@opt.with_features
@opt.target
@opt.as_json
@opt.matrices
def show(
    words: Sequence[str], features: Sequence[str], flags: TargetFlags, as_json: bool, matrices: Path | None
) -> int:
    """Say what works on a GPU, or why a version does not.

    \b
    Examples:
      ftenv matrix show --gpu V100 --driver 535
      ftenv matrix show transformers==4.46.2 --with fsdp
      ftenv matrix show peft transformers==4.36.2
    """
    output, database = Output(as_json=as_json), load_database(matrices)
    here = detect_machine(database.hardware).target
    target = resolve_target(flags, here if here.gpus else Target(), database.hardware)
    in_use = database.features.expand(opt.features(features) or ())
    pins, unpinned = _read(words, database)
    if not words and target.gpus is None:
        raise InputError(f"no usable GPU was found here. {NAME_A_TARGET} Or name a package.")
    output.say(f"Target: {target.describe()}")
    if unpinned:
        data = _releases(unpinned, judge_releases(unpinned, pins, target, in_use, database), output)
    elif pins:
        data = _pins(judge_pins(pins, target, in_use, database), output)
    else:
        data = _torch(target, database, output) | _stacks(stacks_on(target, in_use, database), output)
    output.document({"target": to_data(target), **data})
    output.age(database.date)
    return 0


@click.command()
@click.option(
    "--output", "-o", "path", type=opt.PATH, default=Path("ftenv-matrix.html"), metavar="FILE", help="The page."
)
@opt.as_json
@opt.matrices
def html(path: Path, as_json: bool, matrices: Path | None) -> int:
    """Write the database as one page, which needs no server and no network.

    \b
    Example: ftenv matrix html -o site/matrix.html
    """
    output = Output(as_json=as_json)
    refuse_foreign(path, r"<title>[^<]* ftenv</title>", "name another file with -o")
    write_together({path: matrix_page(load_database(matrices))})
    output.say(f"Wrote {path}")
    output.document({"files": [str(path)]})
    return 0


def _read(words: Sequence[str], database: Database) -> tuple[Mapping[str, Version], str | None]:
    """The pins, and the one package that has none."""
    pins, unpinned = dict[str, Version](), list[str]()
    for word in words:
        listed = parse_pin(word)
        try:
            version = listed.version() if listed else None
        except InvalidVersion:
            version = None
        if not listed or not (version or word.replace("_", "-").lower() == listed.name):
            raise InputError(f"{excerpt(word, 80)!a} is neither a package nor a pin such as transformers==4.46.2")
        if listed.name not in (known := database.covered if version else database.mined):
            raise InputError(f"the database lists no releases of {listed.name}.{suggest(listed.name, known)}")
        pins |= {listed.name: version} if version else {}
        unpinned += [listed.name] * (version is None)
    if len(unpinned) > 1 or pins.keys() & unpinned:
        raise InputError("leave the version out for one package only; `ftenv matrix html` has grids of two")
    return pins, next(iter(unpinned), None)


def _span(first: Version, last: Version) -> str:
    return str(first) if first == last else f"{first} to {last}"


def _torch(target: Target, database: Database, output: Output) -> dict[str, Any]:
    ranges = list(torch_on(target, database))
    for is_default, group in groupby(ranges, lambda each: each.is_default):
        output.say("\ntorch's default wheels" if is_default else "\nBuilds on PyTorch's index that run", "bold")
        for each in group:
            line = f"  {'no' if each.reasons else 'yes':5}{_span(each.first, each.last):18}{each.variant:7}"
            output.say(f"{line}{'; '.join(each.reasons)}".rstrip(), "dim" if each.reasons else "green")
    return {"torch": to_data(ranges)}


def _stacks(verdicts: Sequence[StackVerdict], output: Output) -> dict[str, Any]:
    usable = [each.stack for each in verdicts if not each.errors]
    output.say(f"\nKnown-good stacks that fit: {len(usable)} of {len(verdicts)}", "bold")
    rows = [[*(str(s.packages.get(name, "-")) for name in CORE), s.runs[-1].where] for s in usable]
    for row in [[*CORE, "trained on"], *rows] if rows else ():
        output.say(
            "  " + "".join(f"{cell:{max(len(name), 6) + 2}}" for cell, name in zip(row, (*CORE, ""), strict=True))
        )
    data = [{"id": v.stack.id, "fits": not v.errors, "errors": [each.id for each in v.errors]} for v in verdicts]
    return {"stacks": data}


def _verdict_data(verdict: Verdict) -> dict[str, Any]:
    found = {"state": verdict.state, "stacks": verdict.stacks, "clashes": verdict.clashes}
    return {"packages": to_data(verdict.pins), **found, **report_data(verdict.report)}


def _pins(verdict: Verdict, output: Output) -> dict[str, Any]:
    output.report(verdict.report)
    if verdict.clashes:
        output.say(f"\nIt also fails with some releases of {', '.join(verdict.clashes)}. Name one to see which.")
    summary = {
        "bad": "Known-bad.",
        "good": f"Known-good: it trained in {', '.join(verdict.stacks)}.",
        "unknown": "Unknown: nothing forbids it as asked, and no known-good stack has it.",
    }
    output.say(f"\n{summary[verdict.state]}", f"bold {_STYLES[verdict.state]}")
    return _verdict_data(verdict)


def _releases(package: str, verdicts: Sequence[Verdict], output: Output) -> dict[str, Any]:
    def summary(verdict: Verdict) -> tuple[str, str]:
        errors = dict.fromkeys(each.id for each in verdict.report.errors)
        warnings = len(verdict.report.warnings)
        return verdict.state, ", ".join(errors) or f"{warnings} warning(s)" * bool(warnings)

    output.say(f"\n{package}", "bold")
    for (state, why), group in groupby(verdicts, summary):
        versions = [verdict.pins[package] for verdict in group]
        output.say(f"  {state:9}{_span(versions[-1], versions[0]):22}{why}".rstrip(), _STYLES[state])
    output.say(f"\nFor the reasons, name one: ftenv matrix show {package}==VERSION")
    return {"releases": list(map(_verdict_data, verdicts))}
