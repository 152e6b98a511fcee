"""The `evidence` command."""

import datetime
import os
import re
import uuid
from pathlib import Path

import tomlkit
from msgspec.structs import replace

from ftenv import __version__
from ftenv.commands.doctor.examine import Examination, examine
from ftenv.commands.evidence.notes import noted_findings, noted_smoke
from ftenv.commands.evidence.privacy import anonymizer_for, public_versions
from ftenv.commands.evidence.request import EvidenceReporter, EvidenceRequest, EvidenceResult
from ftenv.commands.options import refuse_short_timeout
from ftenv.commands.smoke.command import smoke
from ftenv.commands.smoke.request import SmokeRequest
from ftenv.core.anonymous import Anonymizer
from ftenv.core.errors import FtenvError, InputError
from ftenv.core.record import to_data
from ftenv.core.target import Target
from ftenv.core.target_flags import TargetFlags
from ftenv.core.writing import write_together
from ftenv.database.database import Database, load_database
from ftenv.database.evidence import EvidenceFile, NotedSmoke
from ftenv.database.folders import EVIDENCE_PREFIX, bundled_folder
from ftenv.database.scenarios import IN_EVERY_SCENARIO
from ftenv.system.interpreters.find import active_python, venv_python
from ftenv.system.interpreters.interpreter import Interpreter, inspect_interpreter
from ftenv.system.machine.host import detect_host
from ftenv.system.machine.nvml import survey_driver

_HEADER = "# Written by: ftenv evidence\n"
# torch reads what other ranks send through numpy, and its wheel does not bring that along.
_NEEDED_FOR_DEVICES = ("torch", "numpy")


def gather_evidence(request: EvidenceRequest, reporter: EvidenceReporter) -> EvidenceResult:
    """Detect, judge and train, and write down how that went. A failure is a result, not an exception."""
    refuse_short_timeout(request.timeout)
    if request.output:
        _refuse_taken(request.output)
    interpreter = inspect_interpreter(_python(request))
    # A team's own rules and packages are private, so only the bundled database is asked.
    database = load_database()
    examination = examine(interpreter, TargetFlags(), frozenset(), database)
    reporter.examined(examination)

    anonymizer = anonymizer_for(interpreter, database)
    file = _before_training(interpreter, examination, database, anonymizer)
    path = request.output or _new_name(file.target)
    # This shows in time whether it can be written, and leaves something if the job is killed.
    _write(path, file)
    reporter.detail(f"Wrote what is known so far to {path}")

    file = replace(file, smoke=_train(interpreter, request.timeout, anonymizer, reporter))
    _write(path, file)
    return EvidenceResult(path, file)


def _refuse_taken(path: Path) -> None:
    """Even earlier evidence stays: the machine that it came from may be gone."""
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and is left as it is; name a new file with -o")


def _python(request: EvidenceRequest) -> Path:
    if request.python and request.folder:
        raise InputError("DIR and --python both name the environment; give one of them")
    if request.folder is None:
        return request.python or active_python()
    python = venv_python(request.folder / ".venv")
    if not python.exists():
        raise InputError(f"there is no {python}; run `ftenv sync`, or name an environment with --python")
    return python


def _new_name(target: Target) -> Path:
    """The random part keeps apart the files of several nodes, and those of several contributors."""
    model = target.gpus[0].name if target.gpus else "cpu"
    words = re.findall(r"[a-z0-9]+", model.lower().removeprefix("nvidia"))
    parts = [EVIDENCE_PREFIX, *words, str(datetime.date.today()), uuid.uuid4().hex[:8]]
    return Path(f"{'-'.join(parts)}.toml")


def _before_training(
    interpreter: Interpreter, examination: Examination, database: Database, anonymizer: Anonymizer
) -> EvidenceFile:
    host = examination.environment.host or detect_host()
    report = examination.report
    settings = {name: value for name, value in os.environ.items() if re.fullmatch(r"NCCL_[A-Z0-9_]+", name)}
    return EvidenceFile(
        format=1,
        ftenv=__version__,
        date=datetime.date.today(),
        packages=public_versions(interpreter, str(examination.target.arch), database),
        target=examination.target,
        host=host,
        smoke=NotedSmoke(error="the smoke train was cut short"),
        findings=noted_findings(report.findings, anonymizer),
        not_checked=tuple(anonymizer.text(f"{each.subject}: {each.reason}") for each in report.not_checked),
        nccl={name: int(value) for name, value in sorted(settings.items()) if re.fullmatch(r"[0-9]{1,3}", value)},
        nvml=tuple(survey_driver(host).calls),
    )


def _train(interpreter: Interpreter, timeout: float, anonymizer: Anonymizer, reporter: EvidenceReporter) -> NotedSmoke:
    """Run every scenario; or, where packages are missing, as much as can run."""
    needed = dict.fromkeys([*IN_EVERY_SCENARIO, *_NEEDED_FOR_DEVICES])
    missing = [name for name in needed if name not in interpreter.packages]
    lack = f"nothing was trained; for that, install {', '.join(missing)}" if missing else None
    if any(name in missing for name in _NEEDED_FOR_DEVICES):
        return NotedSmoke(error=lack)

    request = SmokeRequest(
        python=interpreter.executable,
        scenarios=["devices"] if missing else [],
        timeout=timeout,
        node_count=1,
        matrices=bundled_folder(),
    )
    try:
        noted = noted_smoke(smoke(request, reporter), anonymizer)
    except (FtenvError, OSError) as error:
        noted = NotedSmoke(error=anonymizer.text(str(error)))
    errors = [error for error in (noted.error, lack) if error]
    return replace(noted, error="; ".join(errors) or None)


def _write(path: Path, file: EvidenceFile) -> None:
    write_together({path: _HEADER + tomlkit.dumps(to_data(file))})
