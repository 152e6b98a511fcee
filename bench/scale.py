"""`doctor`, `explain` and `lock` on today's database, beside the same on one of ten times its size.

Usage: python bench/scale.py ENVIRONMENT

Each rule, symptom, stack and contract is copied under new names, so ten times as many of them also match.
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from doctor import LOG
from ftenv.database.folders import bundled_folder
from timing import FTENV, TARGET, in_turns

TIMES = 10
COPIES = [f"copy{number}" for number in range(1, TIMES)]
CONTRACT_ROW = re.compile(r'^(?P<start>  \{ kind = "\w+", name = "[^"]*)(?P<end>".*\n)', re.MULTILINE)


def multiply(folder: Path) -> None:
    for kind in ("rules", "symptoms", "stacks"):
        for path in sorted(folder.glob(f"{kind}/*.toml")):
            for copy in COPIES:
                new_id = f"{path.stem}-{copy}"
                text = path.read_text().replace(f'id = "{path.stem}"', f'id = "{new_id}"')
                path.with_stem(new_id).write_text(text)
    for path in folder.glob("contracts/**/*.toml"):
        path.write_text(CONTRACT_ROW.sub(with_copies, path.read_text()))


def with_copies(row: re.Match[str]) -> str:
    copies = [f"{row['start']}_{copy}{row['end']}" for copy in COPIES]
    return "".join([row[0], *copies])


def main(python: Path, scratch: Path) -> None:
    small_folder = shutil.copytree(bundled_folder(), scratch / "small")
    large_folder = shutil.copytree(bundled_folder(), scratch / "large")
    multiply(large_folder)
    print(f"{'':10}{'today':>8}{f'x{TIMES}':>14}{'ratio':>17}")
    print(f"{'':10}{'s':>8}{'MB':>6}{'s':>8}{'MB':>6}    time  memory")
    for words in (["doctor", "--python", python], ["explain", "run.log"], ["lock", *TARGET, "--offline"]):
        commands = [[*FTENV, *words, "--matrices", folder] for folder in (small_folder, large_folder)]
        small, large = in_turns(commands, 3, {"run.log": LOG}, ok=1)
        figures = "".join(f"{cost.wall:8.2f}{cost.megabytes:6.0f}" for cost in (small, large))
        time_ratio = large.wall / small.wall
        memory_ratio = large.megabytes / small.megabytes
        print(f"{words[0]:10}{figures}{time_ratio:8.1f}{memory_ratio:8.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1], "bin/python").absolute(), Path(temporary))
