"""A warm `ftenv lock` beside bare `uv pip compile --generate-hashes`, in turns, on the same lists.

Usage: python bench/lock.py [LISTS.toml [REPEATS]]

Warm means that uv's cache is filled; every lock starts from an empty folder. `solves` counts the problems that
ftenv put to its solver. The last rows are fixed requests, of which two are refused.
"""

import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from uv import find_uv_bin

from timing import FTENV, TARGET, in_turns, lists

REPEATS = int(sys.argv[2]) if sys.argv[2:] else 5
SATISFIED = ["torch", "transformers", "peft", "trl", "datasets", "bitsandbytes"]
OLD_TORCH = ["torch==2.5.1", "transformers", "accelerate", "peft", "trl", "datasets", "bitsandbytes"]
REFUSED = ["torch", "transformers==4.40.2", "trl==0.19.1", "peft", "datasets"]
REFUSED_BY_FTENV = ["peft==0.15.0", "accelerate==0.25.0", "datasets==3.1.0"]


class Row(NamedTuple):
    uv: float
    ftenv: float
    ratio: float
    solves: float


def compare(python: str, requirements: list[str], *, offline: bool = False, ok: int = 0) -> Row:
    files = {"requirements.in": "\n".join(requirements)}
    common = ["requirements.in", "--python-version", python]
    uv_command = [find_uv_bin(), "pip", "compile", "--generate-hashes", *common]
    ftenv_command = [*FTENV, "lock", *TARGET, "-r", *common]
    if offline:
        ftenv_command = ["env", "UV_NO_CACHE=1", *ftenv_command, "--offline"]
    uv, ftenv = in_turns([uv_command, ftenv_command], REPEATS, files, ok)
    return Row(uv.wall, ftenv.wall, ftenv.wall / uv.wall, count_solves(ftenv_command, requirements))


def count_solves(command: Sequence[str], requirements: list[str]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "requirements.in").write_text("\n".join(requirements))
        done = subprocess.run([*command, "--verbose"], cwd=folder, capture_output=True, text=True, check=False)
    return len(re.findall(r"^Question \d+ to the solver", done.stderr, re.MULTILINE))


def show(name: str, row: Row) -> None:
    print(f"{name:28}{row.uv:8.2f}{row.ftenv:9.2f}{row.ratio:7.2f}{row.solves:8g}", flush=True)


def main() -> None:
    print(f"{'list':28}{'uv s':>8}{'ftenv s':>9}{'ratio':>7}{'solves':>8}")
    rows = []
    for request in lists():
        row = compare(request["python"], request["requirements"])
        show(request["id"], row)
        rows.append(row)
    columns = list(zip(*rows, strict=True))
    show("median", Row(*map(statistics.median, columns)))
    show("worst", Row(*map(max, columns)))
    print(f"{sum(row.solves <= 2 for row in rows)} of {len(rows)} take at most 2 solves")

    show("known-good, --offline", compare("3.11", SATISFIED, offline=True))
    show("torch==2.5.1 and the rest", compare("3.11", OLD_TORCH))
    show("refused by both", compare("3.11", REFUSED, ok=1))
    show("refused by ftenv alone", compare("3.11", REFUSED_BY_FTENV, ok=1))


if __name__ == "__main__":
    main()
