"""The `run` command: a user's command in the lock's environment, with its failure explained."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ftenv.commands.database import open_database
from ftenv.commands.explain import ExplainResult
from ftenv.commands.lock.stale import stale_report
from ftenv.commands.run.environment import nearest_lock, out_of_step
from ftenv.commands.run.failure import KeptLog, explain_run
from ftenv.commands.run.program import foreign_program, with_interpreter
from ftenv.commands.sync import SyncReporter, SyncRequest, sync
from ftenv.core.errors import FtenvError, InputError
from ftenv.core.finding import Report
from ftenv.core.lock import Lock
from ftenv.readers.lockfile import lock_path, read_lock
from ftenv.system.running.activation import activated_variables
from ftenv.system.running.foreground import STDERR, STDOUT, run_in_foreground
from ftenv.system.venvs.venv import Venv


@dataclass(frozen=True)
class RunRequest:
    command: Sequence[str]
    place: Path | None = None
    """The lock, or its folder. By default, the nearest at or above the current folder."""
    venv: Path | None = None
    """By default, .venv beside the lock."""
    sync: bool = True
    """Whether to sync an environment that is missing or out of step."""
    force: bool = False
    python: Path | None = None
    """The interpreter whose torch the lock keeps."""
    spares_stdout: bool = False
    """Whether the command's standard output goes to standard error."""
    matrices: Path | None = None


@dataclass(frozen=True)
class RunResult:
    status: int
    """The command's own, or 128 + the number of the signal that killed it."""
    venv: Path
    log: Path | None
    explanation: ExplainResult | None
    """It is None unless the command failed by itself."""


def run(request: RunRequest, reporter: SyncReporter) -> RunResult:
    """Run the command with this process's streams and signals. Call it from the main thread."""
    if not request.command:
        raise InputError("give the command to run, as in: ftenv run -- python train.py")
    path = lock_path(request.place) if request.place else nearest_lock()
    lock = read_lock(path)
    venv = Venv(request.venv or path.parent / ".venv")
    _prepare(venv, lock, path, request, reporter)

    argv = with_interpreter(request.command, venv)
    if warning := foreign_program(argv[0], venv):
        reporter.findings(Report.of(warning))
    reporter.detail(f"Running {argv[0]} in {venv.folder}")
    stdout = STDERR if request.spares_stdout else STDOUT
    log = KeptLog(reporter)
    try:
        ending = run_in_foreground(argv, activated_variables(venv.folder), log.write, stdout=stdout)
    except BaseException:
        log.close()
        raise
    kept = log.close(ending.return_code)
    reporter.detail(f"The log is in {kept}")

    explanation = None
    if kept and ending.has_failed:
        try:
            explanation = explain_run(kept, venv.python, lock.request.features, request.matrices, reporter)
        except FtenvError as error:  # the status stays the command's
            reporter.progress(f"The failure cannot be explained: {error}")
    return RunResult(ending.status, venv.folder, kept, explanation)


def _prepare(venv: Venv, lock: Lock, path: Path, request: RunRequest, reporter: SyncReporter) -> None:
    """Sync the environment if it needs it. The lock is never changed, so a stale one is only reported."""
    fault = out_of_step(venv, lock, path.parent)
    if fault and request.sync:
        reporter.progress(f"{venv.folder} {fault}, so it is synced first")
        syncing = SyncRequest(path, venv.folder, force=request.force, python=request.python, matrices=request.matrices)
        try:
            sync(syncing, reporter)
        except InputError as error:  # its advice names flags of `sync`
            raise InputError(f"`ftenv sync` is needed first, and it says: {error}", error.findings) from None
        return

    if not venv.python.exists():
        raise InputError(f"{venv.folder} {fault}; run `ftenv sync`, or leave out --no-sync")
    if fault:
        reporter.progress(f"{venv.folder} {fault}; it is used as it is")
    stale = stale_report(lock, path, open_database(request.matrices), force=True)
    reporter.findings(Report(stale.findings))
