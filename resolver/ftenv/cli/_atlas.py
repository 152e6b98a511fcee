"""ftenv matrix show, and ftenv matrix html"""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import click
from packaging.version import InvalidVersion, Version

from ftenv import atlas
from ftenv import knowledge as database
from ftenv.cli import _options as opt
from ftenv.cli._output import Output, report_data
from ftenv.errors import InputError, suggest
from ftenv.inputs import parse_pin
from ftenv.knowledge import CORE, Knowledge
from ftenv.machine import NAME_A_TARGET, TargetFlags, detect, resolve_target
from ftenv.model import Target, to_data
from ftenv.secrets import excerpt
from ftenv.writing import refuse_foreign, write_together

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
    output, knowledge = Output(as_json=as_json), database.load(matrices)
    here = detect(knowledge.hardware).target
    target = resolve_target(flags, here if here.gpus else Target(), knowledge.hardware)
    in_use = knowledge.features.expand(opt.features(features) or ())
    pins, unpinned = _read(words, knowledge)
    if not words and target.gpus is None:
        raise InputError(f"no usable GPU was found here. {NAME_A_TARGET} Or name a package.")
    output.say(f"Target: {target.describe()}")
    if unpinned:
        data = _releases(unpinned, atlas.judge_releases(unpinned, pins, target, in_use, knowledge), output)
    elif pins:
        data = _pins(atlas.judge_pins(pins, target, in_use, knowledge), output)
    else:
        data = _torch(target, knowledge, output) | _stacks(atlas.stacks_on(target, in_use, knowledge), output)
    output.document({"target": to_data(target), **data})
    output.age(knowledge.date)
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
    write_together({path: atlas.page(database.load(matrices))})
    output.say(f"Wrote {path}")
    output.document({"files": [str(path)]})
    return 0


def _read(words: Sequence[str], knowledge: Knowledge) -> tuple[Mapping[str, Version], str | None]:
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
        if listed.name not in (known := knowledge.covered if version else knowledge.mined):
            raise InputError(f"the database lists no releases of {listed.name}.{suggest(listed.name, known)}")
        pins |= {listed.name: version} if version else {}
        unpinned += [listed.name] * (version is None)
    if len(unpinned) > 1 or pins.keys() & unpinned:
        raise InputError("leave the version out for one package only; `ftenv matrix html` has grids of two")
    return pins, next(iter(unpinned), None)


def _span(first: Version, last: Version) -> str:
    return str(first) if first == last else f"{first} to {last}"


def _torch(target: Target, knowledge: Knowledge, output: Output) -> dict[str, Any]:
    ranges = list(atlas.torch_on(target, knowledge))
    for is_default, group in groupby(ranges, lambda each: each.is_default):
        output.say("\ntorch's default wheels" if is_default else "\nBuilds on PyTorch's index that run", "bold")
        for each in group:
            line = f"  {'no' if each.reasons else 'yes':5}{_span(each.first, each.last):18}{each.variant:7}"
            output.say(f"{line}{'; '.join(each.reasons)}".rstrip(), "dim" if each.reasons else "green")
    return {"torch": to_data(ranges)}


def _stacks(verdicts: Sequence[atlas.StackVerdict], output: Output) -> dict[str, Any]:
    usable = [each.stack for each in verdicts if not each.errors]
    output.say(f"\nKnown-good stacks that fit: {len(usable)} of {len(verdicts)}", "bold")
    rows = [[*(str(s.packages.get(name, "-")) for name in CORE), s.runs[-1].where] for s in usable]
    for row in [[*CORE, "trained on"], *rows] if rows else ():
        output.say(
            "  " + "".join(f"{cell:{max(len(name), 6) + 2}}" for cell, name in zip(row, (*CORE, ""), strict=True))
        )
    data = [{"id": v.stack.id, "fits": not v.errors, "errors": [each.id for each in v.errors]} for v in verdicts]
    return {"stacks": data}


def _verdict_data(verdict: atlas.Verdict) -> dict[str, Any]:
    found = {"state": verdict.state, "stacks": verdict.stacks, "clashes": verdict.clashes}
    return {"packages": to_data(verdict.pins), **found, **report_data(verdict.report)}


def _pins(verdict: atlas.Verdict, output: Output) -> dict[str, Any]:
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


def _releases(package: str, verdicts: Sequence[atlas.Verdict], output: Output) -> dict[str, Any]:
    def summary(verdict: atlas.Verdict) -> tuple[str, str]:
        errors = dict.fromkeys(each.id for each in verdict.report.errors)
        warnings = len(verdict.report.warnings)
        return verdict.state, ", ".join(errors) or f"{warnings} warning(s)" * bool(warnings)

    output.say(f"\n{package}", "bold")
    for (state, why), group in groupby(verdicts, summary):
        versions = [verdict.pins[package] for verdict in group]
        output.say(f"  {state:9}{_span(versions[-1], versions[0]):22}{why}".rstrip(), _STYLES[state])
    output.say(f"\nFor the reasons, name one: ftenv matrix show {package}==VERSION")
    return {"releases": list(map(_verdict_data, verdicts))}
