"""The `explain` command: from a failed run's log to its cause."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

from msgspec import structs

from ftenv.commands.address import address_of
from ftenv.commands.database import open_database
from ftenv.core.errors import InputError
from ftenv.core.reporter import Reporter
from ftenv.core.target_flags import TargetFlags
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Cause
from ftenv.judge.diagnosis.verdict import find_causes, open_case
from ftenv.judge.target import resolve_target
from ftenv.readers.logs.stream import condense
from ftenv.readers.reports.read import read_report
from ftenv.system.interpreters.interpreter import inspect_interpreter
from ftenv.system.machine.detect import detect_machine

_PROGRESS_EVERY = 100 * 2**20


@dataclass(frozen=True)
class ExplainRequest:
    log: Path | BinaryIO
    python: Path | None = None
    """The interpreter or venv that ran. Without it, only what the log says is known."""
    features: Sequence[str] = ()
    flags: TargetFlags = field(default_factory=TargetFlags)
    matrices: Path | None = None


@dataclass(frozen=True)
class ExplainResult:
    case: Case
    causes: tuple[Cause, ...]
    """The likeliest first."""


def explain(request: ExplainRequest, reporter: Reporter) -> ExplainResult:
    database = open_database(request.matrices)
    features = database.features.expand(request.features)
    interpreter = inspect_interpreter(request.python) if request.python else None
    text = _read_log(request.log, reporter)

    pasted = read_report(text, database)
    environment = pasted.environment
    target = pasted.target
    reporter.detail(f"The log gives the versions of {len(environment.packages)} package(s)")
    if interpreter:
        environment = replace(interpreter.environment, features=environment.features, host=environment.host)
        target = structs.replace(target, python=interpreter.python)
    if request.flags.detects:
        machine = detect_machine(database.hardware)
        target = structs.replace(machine.target if machine.target.gpus else machine.amd_target, python=target.python)
    environment = replace(environment, features=environment.features | features)
    target = resolve_target(request.flags, target, database.hardware)

    case = open_case(text, environment, target, database)
    if interpreter and case.log.root:
        from ftenv.commands.installed import read_in_frames  # a log alone does without the reader of code

        installed = read_in_frames(interpreter.executable, environment, case.log.root.frames, database)
        case = replace(case, installed=tuple(installed))
    for package in case.inferred:
        reporter.detail(f"The traceback's frames fit {case.named(package)}")
    causes = find_causes(case)
    if interpreter:
        address = address_of(interpreter.executable, environment)
        causes = tuple(map(address.put_on, causes))
    return ExplainResult(case, causes)


def _read_log(log: Path | BinaryIO, reporter: Reporter) -> str:
    if not isinstance(log, Path):
        return _condense(log, "standard input", reporter)
    try:
        with log.open("rb") as stream:
            return _condense(stream, str(log), reporter)
    except OSError as error:
        raise InputError(f"cannot read {log}: {error.strerror}") from None


def _condense(stream: BinaryIO, name: str, reporter: Reporter) -> str:
    total = 0

    def count(size: int) -> None:
        nonlocal total
        steps_before = total // _PROGRESS_EVERY
        total += size
        if total // _PROGRESS_EVERY > steps_before:
            reporter.progress(f"Read {total // 2**20} MB of {name}")

    text = condense(stream, name, count)
    if not text.strip():
        raise InputError(f"{name} is empty. Errors go to standard error: capture it with 2>&1")
    return text
