"""ftenv explain"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import click
from msgspec.structs import replace as replace_field

from ftenv.cli import options as opt
from ftenv.cli.markdown import markdown
from ftenv.cli.output import Output, age_data, environment_data
from ftenv.core.errors import InputError
from ftenv.core.finding import Report
from ftenv.core.finding_data import finding_data
from ftenv.core.record import to_data
from ftenv.core.target_flags import TargetFlags
from ftenv.database.database import load_database
from ftenv.database.stacks import CORE
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Cause
from ftenv.judge.diagnosis.verdict import find_causes, open_case
from ftenv.judge.target import resolve_target
from ftenv.readers.logs.stream import condense
from ftenv.readers.reports.read import read_report
from ftenv.system.interpreters.interpreter import inspect_interpreter
from ftenv.system.machine.detect import detect_machine

_PROGRESS_EVERY = 100 * 2**20
_MESSAGE_LINES, _MESSAGE_WIDTH = 6, 500


@click.command()
@click.argument("file", metavar="FILE", help="A log, traceback or pasted post; - reads standard input.")
@click.option(
    "--python", type=opt.PATH, metavar="EXE", help="The interpreter or venv that ran. Default: only what the log says."
)
@opt.with_features
@opt.target
@opt.as_json
@opt.form
@opt.matrices
def explain(
    file: str,
    python: Path | None,
    features: Sequence[str],
    flags: TargetFlags,
    as_json: bool,
    form: opt.Style,
    matrices: Path | None,
) -> int:
    """Name the cause of a failed run from its log, and the fix.

    \b
    Example: torchrun train.py 2>&1 | tee run.log; ftenv explain run.log
    """
    style = opt.style(form, as_json)
    output, database = Output(as_json=style == "json", as_markdown=style == "markdown"), load_database(matrices)
    named = database.features.expand(opt.features(features) or ())
    interpreter = inspect_interpreter(python) if python else None
    text = _read(file, output)
    pasted = read_report(text, database)
    environment, target = pasted.environment, pasted.target
    if interpreter:
        environment = replace(interpreter.environment, features=environment.features, host=environment.host)
        target = replace_field(target, python=interpreter.python)
    if flags.detects:
        target = replace_field(detect_machine(database.hardware).target, python=target.python)
    environment = replace(environment, features=environment.features | named)
    case = open_case(text, environment, resolve_target(flags, target, database.hardware), database)
    causes = find_causes(case)
    if style == "json":
        output.document({**_data(case, causes), "database": age_data(database.date)})
    elif style == "markdown":
        output.result(markdown("ftenv explain", _facts(case) | _doubt(case, causes), _labelled(causes)))
    else:
        _show(case, causes, output)
    return 1 if Report(causes).errors else 0


def _read(file: str, output: Output) -> str:
    if file == "-":
        return _with_progress(sys.stdin.buffer, "standard input", output)
    try:
        with Path(file).open("rb") as stream:
            return _with_progress(stream, file, output)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None


def _with_progress(stream: BinaryIO, name: str, output: Output) -> str:
    total = 0

    def progress(size: int) -> None:
        nonlocal total
        total += size
        if total % _PROGRESS_EVERY < size:
            output.progress(f"Read {total // 2**20} MB of {name}")

    text = condense(stream, name, progress)
    if not text.strip():
        raise InputError(f"{name} is empty. Errors go to standard error: capture it with 2>&1")
    return text


def _data(case: Case, causes: tuple[Cause, ...]) -> dict[str, Any]:
    error = case.log.error
    return {
        "environment": environment_data(case.environment, case.target),
        "root_error": error and {"type": error.kind or None, "message": error.message, "frames": to_data(error.frames)},
        "exits": [{"code": each.code, "signal": each.signal} for each in case.log.exits],
        "inferred": to_data(case.inferred),
        "findings": [{**finding_data(cause), "confidence": cause.confidence} for cause in causes],
    }


def _facts(case: Case) -> dict[str, str]:
    error, packages = case.log.error, case.environment.packages
    frame = error.frames[-1] if error and error.frames else None
    lines = error.summary.split("\n")[:_MESSAGE_LINES] if error else []
    facts = {
        "Error": "\n".join(line[:_MESSAGE_WIDTH] + "..." * (len(line) > _MESSAGE_WIDTH) for line in lines),
        "At": f"{frame.path}:{frame.line}, in {frame.function}" if frame else "",
        "Exit": ", ".join(each.describe() for each in case.log.exits),
        "Target": case.target.describe() if case.target.gpus is not None else "",
        "Packages": ", ".join(case.named(name) for name in CORE if packages.get(name)),
        "Inferred": ", ".join(map(case.named, case.inferred)),
    }
    return {name: text for name, text in facts.items() if text}


def _doubt(case: Case, causes: tuple[Cause, ...]) -> dict[str, str]:
    """What to say when no cause was found."""
    if any(cause.confidence for cause in causes):
        return {}
    if case.log.root is None and case.log.ended_well and (case.log.failures or case.log.exits):
        text = "Training finished after the errors in this log, so none of them ended the run."
    elif case.log.is_echo or (case.log.root is None and case.log.exits):
        text = "The log shows only that a process failed. Its own error is in earlier output, or in another rank's log."
    elif case.log.root:
        text = "No known cause fits this error."
    else:
        text = "No error was found in this text. `ftenv doctor --report` judges the versions in it."
    return {"Result": text}


def _labelled(causes: tuple[Cause, ...]) -> Report:
    return Report(tuple(replace(c, title=f"{c.title} ({c.confidence})") if c.confidence else c for c in causes))


def _show(case: Case, causes: tuple[Cause, ...], output: Output) -> None:
    for name, text in _facts(case).items():
        output.say(f"{name + ':':10}{text}".replace("\n", "\n" + " " * 10))
    output.report(_labelled(causes))
    for text in _doubt(case, causes).values():
        output.say(f"\n{text}", "bold")
        output.age(case.database.date)
