"""Importing the stack in a subprocess, and explaining what fails."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from ftenv.commands.doctor.examine import Examination
from ftenv.core.finding import Finding, NotChecked, Report, derived
from ftenv.core.secrets.text import scrub
from ftenv.database.builds import COMPANIONS
from ftenv.database.database import Database

# Each comes after those that it imports, so that a failure is laid at the right door.
_ORDER = (
    *("torch", *COMPANIONS, "flash-attn", "bitsandbytes", "deepspeed"),
    *("accelerate", "datasets", "transformers", "peft", "trl", "liger-kernel"),
)
_NO_GPU = re.compile(r"0 active drivers|no NVIDIA driver|libcuda\.so")
_KEPT_BYTES = 2**18
_SHOWN_LINES = 6
_SCRIPT = """
import faulthandler, importlib, os, signal, sys
faulthandler.enable()
faulthandler.register(signal.SIGTERM, all_threads=False, chain=True)
step = os.path.abspath("step")
for entry in sys.argv[1:]:
    package, module, name = (entry + ":").split(":")[:3]
    with open(step, "w") as file:
        file.write(package)
    sys.stdout.truncate(0)
    getattr(importlib.import_module(module), name, None)
os.remove(step)
os._exit(0)
"""


class _Failure(Struct, frozen=True):
    package: str
    status: int | None
    """None if it ran out of time."""
    output: str


def with_imports(diagnosis: Examination, python: Path, database: Database, timeout: float) -> Examination:
    """What is seen to fail takes the place of its prediction."""
    seen = Report.of(*_results(diagnosis, python, database, timeout))
    ids, report = {finding.id for finding in seen.findings}, diagnosis.report
    predicted = (finding for finding in report.findings if finding.id not in ids)
    return replace(diagnosis, report=Report.of(*seen.findings, *predicted, *report.not_checked, *seen.not_checked))


def _results(
    diagnosis: Examination, python: Path, database: Database, timeout: float
) -> Iterator[Finding | NotChecked]:
    pending = [name for name in _ORDER if name in diagnosis.environment.packages]
    deadline, told = time.monotonic() + timeout, set()
    has_gpu = diagnosis.environment.host and diagnosis.target.gpus
    while pending and (failure := _run(python, pending, database, deadline - time.monotonic())):
        package, pending = failure.package, pending[pending.index(failure.package) + 1 :]
        if failure.status is None:
            yield _hung(failure, timeout)
        elif not has_gpu and _NO_GPU.search(failure.output):
            yield NotChecked(f"importing {package}", "it needs a GPU")
        else:
            # A package that imports a broken one fails in the same way.
            for finding in _explained(failure, diagnosis, database):
                if (key := (finding.id, finding.cause)) not in told:
                    told.add(key)
                    yield finding
        if pending and (failure.status is None or package == "torch"):
            yield NotChecked(f"importing {', '.join(pending)}", f"{package} did not import")
            return


def _run(python: Path, packages: Sequence[str], database: Database, timeout: float) -> _Failure | None:
    """Stops at the first failure, with only that package's output."""
    covered = database.coverage.packages
    entries = [
        f"{name}:{entry}"
        for name in packages
        for entry in (name in covered and covered[name].imports) or [name.replace("-", "_")]
    ]
    variables = os.environ | {"HF_HUB_OFFLINE": "1", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    variables["PATH"] = f"{python.parent}{os.pathsep}{os.environ.get('PATH', '')}"
    with TemporaryDirectory(prefix="ftenv-") as scratch, Path(scratch, "output").open("a+b") as log:
        process = subprocess.Popen(
            [python, "-u", "-c", _SCRIPT, *entries],
            cwd=scratch,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        status = _finish(process, timeout)
        step = Path(scratch, "step")
        if status == 0 and not step.exists():
            return None
        log.seek(max(0, log.seek(0, os.SEEK_END) - _KEPT_BYTES))
        package = step.read_text() if step.exists() else ""
        return _Failure(package or packages[0], status, scrub(log.read().decode(errors="replace")))


def _finish(process: subprocess.Popen[bytes], timeout: float) -> int | None:
    """Leaves nothing running, not even a compiler that an import started."""
    try:
        return process.wait(timeout)
    except subprocess.TimeoutExpired:
        process.terminate()  # on which it prints where it is
        with suppress(subprocess.TimeoutExpired):
            process.wait(2)
        return None
    finally:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _explained(failure: _Failure, diagnosis: Examination, database: Database) -> Iterator[Finding]:
    lines, status = failure.output.strip().splitlines(), failure.status or 0
    # The status is left out: a signal's usual causes are those of a training run.
    from ftenv.judge.diagnosis.verdict import explain_text

    causes = explain_text(failure.output, diagnosis.environment, diagnosis.target, database)
    if not causes.errors and status < 0:
        how = f"ends Python with signal {-status} ({signal.strsignal(-status)})"
        yield _finding(failure, how, lines[:_SHOWN_LINES], "Reinstall it, in a build for this torch and this CPU.")
    elif not causes.errors:
        last = lines[-1:] or [f"It exits with status {status}, and prints nothing."]
        yield _finding(failure, "fails", last, "Run the import in that Python to see the whole traceback.")
    yield from (replace(each, title=f"importing {failure.package} fails: {each.title}") for each in causes.findings)


def _hung(failure: _Failure, timeout: float) -> Finding:
    stack = [line for line in failure.output.rpartition("Stack (most")[2].splitlines()[1:] if "<frozen" not in line]
    return _finding(
        failure,
        f"was still running after {timeout:g} s",
        ["It was stopped at:", *stack[:_SHOWN_LINES]],
        "On a slow file system, allow longer with --timeout. If it waits for a build's lock, delete the stale "
        "folder in ~/.cache/torch_extensions.",
    )


def _finding(failure: _Failure, how: str, lines: Sequence[str], fix: str) -> Finding:
    cause, package = "\n".join(line[:300] for line in lines) or "It printed nothing.", failure.package
    evidence = (derived("the import, in a subprocess"),)
    return Finding("import-failed", "error", "version", f"importing {package} {how}", cause, fix, (package,), evidence)
