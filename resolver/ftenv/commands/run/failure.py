"""What is kept and said of a user's command that has ended."""

from collections.abc import Collection
from pathlib import Path

from ftenv.commands.explain import ExplainRequest, ExplainResult, explain
from ftenv.core.reporter import Reporter
from ftenv.core.target_flags import TargetFlags
from ftenv.system.running.log import RunLog


class KeptLog:
    """A run's log. Where none can be written, the user is told, and the run goes on without."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._log: RunLog | None = None
        self._is_blank = True
        try:
            self._log = RunLog()
        except OSError as error:
            self._tell(error)

    def write(self, text: str) -> None:
        if text.strip():
            self._is_blank = False
        if self._log:
            self._log.write(text)

    def close(self, return_code: int | None = None) -> Path | None:
        """Return the log's path. A last line speaks for a command that was killed, or that failed without a word."""
        log, self._log = self._log, None
        if log is None:
            return None
        if return_code and (return_code < 0 or self._is_blank):
            log.write(f"\nThe command ended with exit code {return_code}\n")
        try:
            return log.close()
        except OSError as error:
            self._tell(error)
            return None

    def _tell(self, error: OSError) -> None:
        self._reporter.progress(f"The log is not kept, so a failure cannot be explained: {error}")


def explain_run(
    log: Path, python: Path, features: Collection[str], matrices: Path | None, reporter: Reporter
) -> ExplainResult:
    """Return why a command failed on this machine, in the environment of `python`."""
    request = ExplainRequest(log, python, sorted(features), TargetFlags(gpu="auto"), matrices)
    return explain(request, reporter)
