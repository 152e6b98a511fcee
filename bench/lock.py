"""A warm `ftenv lock` beside bare `uv pip compile --generate-hashes`, in turns, on the same lists.

Usage: python bench/lock.py [LISTS.toml [REPEATS]]

Warm means that uv's cache is filled; every lock starts from an empty folder. The last row is a request that a
known-good stack satisfies, which ftenv locks with no index and an empty cache.
"""

import statistics
import sys
from typing import NamedTuple

from uv import find_uv_bin

from timing import FTENV, TARGET, in_turns, lists

REPEATS = int(sys.argv[2]) if sys.argv[2:] else 5
SATISFIED = ["torch", "transformers", "peft", "trl", "datasets", "bitsandbytes"]


class Row(NamedTuple):
    uv: float
    ftenv: float
    ratio: float


def compare(python: str, requirements: list[str], *, offline: bool = False) -> Row:
    common = ["requirements.in", "--python-version", python]
    uv_command = [find_uv_bin(), "pip", "compile", "--generate-hashes", *common]
    ftenv_command = [*FTENV, "lock", *TARGET, "-r", *common]
    if offline:
        ftenv_command = ["env", "UV_NO_CACHE=1", *ftenv_command, "--offline"]
    uv, ftenv = in_turns([uv_command, ftenv_command], REPEATS, {"requirements.in": "\n".join(requirements)})
    return Row(uv.wall, ftenv.wall, ratio=ftenv.wall / uv.wall)


def show(name: str, row: Row) -> None:
    print(f"{name:28}{row.uv:8.2f}{row.ftenv:9.2f}{row.ratio:7.2f}", flush=True)


def main() -> None:
    print(f"{'list':28}{'uv s':>8}{'ftenv s':>9}{'ratio':>7}")
    rows = []
    for request in lists():
        row = compare(request["python"], request["requirements"])
        show(request["id"], row)
        rows.append(row)
    medians = [statistics.median(column) for column in zip(*rows, strict=True)]
    show("median", Row(*medians))
    show("known-good, --offline", compare("3.11", SATISFIED, offline=True))


if __name__ == "__main__":
    main()
