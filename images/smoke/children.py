"""Running a framework's process from a rank: by itself, offline, and with its home in a folder of the launch."""

from __future__ import annotations

import itertools
import os
import re
import shutil
import signal
import site
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Mapping, Sequence

from .report import ChildError, ProofError

if TYPE_CHECKING:
    from .job import Job

_MOST_LINES = 400
_TRACEBACK = "Traceback (most recent call last):"
_EXCEPTION = re.compile(r"[A-Za-z_][\w.]*(: .*|:?)")
# What a launcher raises when the process that it started has failed.
_ECHO = re.compile(r"[\w.]*(CalledProcessError|ChildFailedError)\b")
_RANK_PREFIX = re.compile(r"^\[rank\d+\]: ?", re.MULTILINE)

# torchrun's variables would make it join the ranks. The rest name the user's caches, or hold accounts.
_NOT_INHERITED = re.compile(
    r"(LOCAL_|GROUP_|ROLE_)?(RANK|WORLD_SIZE)|ROLE_NAME|MASTER_(ADDR|PORT)|NNODES|NODE_RANK|NPROC_PER_NODE"
    r"|(TORCHELASTIC|SLURM|PMI|OMPI|XDG|HF|HUGGING_?FACE|WANDB)_\w+|\w+_CACHE(_DIR|_ROOT)?"
)
_OFFLINE = {
    "DO_NOT_TRACK": "1",
    "HF_DATASETS_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "WANDB_MODE": "disabled",
}


class Launcher:
    """The output goes to a rank's log, which ftenv keeps if the launch fails or runs out of time."""

    def __init__(self, job: Job, folder: Path, variables: Mapping[str, str]) -> None:
        self.folder = folder
        self._log = job.out / f"rank{job.rank}.framework.log"
        self._variables = {**_variables(job, folder), **variables}

    def run(self, name: str, command: Sequence[str], variables: Mapping[str, str]) -> None:
        """Raise ChildError unless the command exits with 0. `name` is what messages call it."""
        program = sys.executable if command[0] == "python" else shutil.which(command[0], path=self._variables["PATH"])
        if program is None:
            raise ProofError(f"there is no program {command[0]} beside {sys.executable} or on PATH")
        environment = {**self._variables, **variables}
        with self._log.open("wb") as log:
            status = subprocess.call(
                [program, *command[1:]], cwd=self.folder, env=environment, stdout=log, stderr=subprocess.STDOUT
            )
        if status != 0:
            error, output = last_error(self.output())
            raise ChildError(f"{name} {_ending(status)}", error, output)

    def output(self) -> str:
        return self._log.read_text(encoding="utf-8", errors="replace")

    def forget(self) -> None:
        """Remove the log, which would otherwise be taken for that of a later failure."""
        self._log.unlink()


def short_name(command: Sequence[str]) -> str:
    """Return the command up to its first long option."""
    return " ".join(itertools.takewhile(lambda word: not word.startswith("--"), command))


def last_error(output: str) -> tuple[str, str]:
    """Return the exception that ended a process, or else its last line; and the end of the output that shows it.

    A launcher's own traceback, which only says that its child failed, is left out.
    """
    parts = _RANK_PREFIX.sub("", output).split(_TRACEBACK)
    while len(parts) > 2 and _ECHO.match(_exception(parts[-1])):
        parts.pop()
    lines = _TRACEBACK.join(parts).strip().splitlines()[-_MOST_LINES:]
    error = _exception(parts[-1]) if len(parts) > 1 else ""
    if lines and not error:
        error = lines[-1].strip()
    return error, "\n".join(lines)


def _exception(traceback: str) -> str:
    """Return the line that follows the indented frames."""
    return next((line for line in traceback.splitlines() if _EXCEPTION.fullmatch(line)), "")


def _ending(status: int) -> str:
    if -status in set(signal.Signals):
        return f"was killed by {signal.Signals(-status).name}"
    return f"exited with status {status}"


def _variables(job: Job, folder: Path) -> dict[str, str]:
    variables = {name: value for name, value in job.variables.items() if not _NOT_INHERITED.fullmatch(name)}
    variables.update(_OFFLINE)
    variables["HOME"] = str(folder)
    variables["PYTHONUSERBASE"] = site.getuserbase()  # or it would move with the home
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{variables.get('PATH', os.defpath)}"
    if not job.on_cpu:
        # With more than one, some frameworks start a launcher of their own.
        variables["CUDA_VISIBLE_DEVICES"] = variables.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    return variables
