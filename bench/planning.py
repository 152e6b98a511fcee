"""The planner alone on today's database, beside the same on one of ten times its size.

Usage: python bench/planning.py

The large one has each rule, stack and contract ten times, and ten releases for each one of a covered package other
than torch. A plan includes its reasons; no solver is asked, and the files are read before the clock starts.
"""

import itertools
import shutil
import statistics
import tempfile
import time
import tomllib
from contextlib import suppress
from pathlib import Path

import tomlkit
from packaging.requirements import Requirement
from packaging.version import Version

from ftenv.core.pin import Pin
from ftenv.core.requirements import Requirements
from ftenv.core.target import Gpu, Target
from ftenv.database.database import Database, load_database
from ftenv.database.folders import bundled_folder
from ftenv.judge.planner.decisions import decisions
from ftenv.judge.planner.goal import Goal
from ftenv.judge.planner.lessons import Lessons
from ftenv.judge.planner.refusal import RefusalError
from ftenv.judge.planner.solution import best_solution
from scale import TIMES, multiply

REPEATS = 5
A100 = Target((Gpu("A100", Version("8.0")),), "580.65.06", None, "x86_64", Version("2.28"), "3.11")
REQUESTS = {
    "unpinned": "torch transformers accelerate peft trl datasets bitsandbytes deepspeed",
    "an old torch": "torch==2.1.2 transformers accelerate peft trl datasets bitsandbytes deepspeed",
    "an old transformers": "transformers==4.40.2 accelerate peft trl datasets",
    "trl with vllm": "trl vllm",
    "a refusal": "peft==0.15.0 accelerate==0.25.0 datasets==3.1.0",
}


def multiply_releases(path: Path) -> None:
    """Follow each release with others that declare the same, such as 0.4.0.0.1 after 0.4.0."""
    declared = tomllib.loads(path.read_text())
    releases = {}
    last_copy = {}
    for version, following in itertools.pairwise([*declared["releases"], "0"]):
        copies = [version]
        is_plain = version == Version(version).base_version != Version(following).base_version
        if is_plain and version not in declared.get("yanked", ()):
            copies += [f"{version}.0.0.{number}" for number in range(1, TIMES)]
        releases |= dict.fromkeys(copies, declared["releases"][version])
        last_copy[version] = copies[-1]

    declared["releases"] = releases
    for row in (*declared["files"], *declared.get("requires", ())):
        runs = [run.split("..") for run in row["releases"].split()]
        row["releases"] = " ".join(f"{run[0]}..{last_copy[run[-1]]}" for run in runs)
    path.write_text(tomlkit.dumps(declared))


def seconds_to_plan(request: str, database: Database) -> float:
    wanted = Requirements(tuple(map(Requirement, request.split())))
    started = time.perf_counter()
    with suppress(RefusalError):
        solution = best_solution(Goal(wanted, frozenset(), A100, database), Lessons())
        decisions(solution, [Pin(name, version) for name, version in solution.versions.items()])
    return time.perf_counter() - started


def main(scratch: Path) -> None:
    folder = shutil.copytree(bundled_folder(), scratch / "large")
    multiply(folder)
    for path in folder.glob("declared/*.toml"):
        if path.stem != "torch":
            multiply_releases(path)

    databases = [load_database(), load_database(folder)]
    print(f"{'request':22}{'today ms':>10}{f'x{TIMES} ms':>10}{'ratio':>7}")
    for name, request in REQUESTS.items():
        turns = [[seconds_to_plan(request, database) for database in databases] for _ in range(REPEATS + 1)]
        small, large = map(statistics.median, zip(*turns[1:], strict=True))
        print(f"{name:22}{small * 1000:10.0f}{large * 1000:10.0f}{large / small:7.1f}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
