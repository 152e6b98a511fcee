"""What the benchmarks share."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

FTENV = (sys.executable, "-m", "ftenv")
TARGET = ("--gpu", "A100", "--driver", "580.65.06")


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def measure(command: Sequence[Any], files: Mapping[str, str] | None = None, ok: int = 0) -> tuple[Cost, bytes]:
    """Run a command in a new folder that holds `files`, and return its cost and output.

    A crash, or an exit status above `ok`, ends the benchmark.
    """
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as errors:
        for name, text in (files or {}).items():
            Path(folder, name).write_text(text)
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=errors) as process:
            output = process.stdout.read()
            _, wait_status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        errors.seek(0)
        messages = errors.read().decode()
    status = os.waitstatus_to_exitcode(wait_status)
    if not 0 <= status <= ok or "Traceback (most" in messages:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{messages}")
    cost = Cost(wall=wall, cpu=usage.ru_utime + usage.ru_stime, megabytes=usage.ru_maxrss / 1024)
    return cost, output


def in_turns(
    commands: Sequence[Sequence[Any]], repeats: int, files: Mapping[str, str] | None = None, ok: int = 0
) -> list[Cost]:
    """Return each command's median cost. A first turn, which fills the caches, is not counted."""
    for command in commands:
        measure(command, files, ok)
    costs_by_command: list[list[Cost]] = [[] for _ in commands]
    for _ in range(repeats):
        for command, costs in zip(commands, costs_by_command, strict=True):
            cost, _ = measure(command, files, ok)
            costs.append(cost)
    return [_median(costs) for costs in costs_by_command]


def _median(costs: Sequence[Cost]) -> Cost:
    return Cost(
        wall=statistics.median(cost.wall for cost in costs),
        cpu=statistics.median(cost.cpu for cost in costs),
        megabytes=statistics.median(cost.megabytes for cost in costs),
    )


def lists() -> list[dict[str, Any]]:
    """Read the file that is the first argument. Each [[request]] has an id, a python and its requirements."""
    path = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("lists.toml")
    return tomllib.loads(path.read_text())["request"]
