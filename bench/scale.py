"""`doctor`, `explain` and `lock` on today's database, beside the same on one of ten times its size.

Usage: python bench/scale.py ENVIRONMENT

Each rule, symptom, stack and contract is copied under new names, so ten times as many of them also match.
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path

import ftenv.database.matrices

from doctor import LOG
from timing import FTENV, TARGET, in_turns

TIMES = 10


def multiply(folder: Path) -> None:
    copies = [f"copy{n}" for n in range(1, TIMES)]
    for path in [path for kind in ("rules", "symptoms", "stacks") for path in folder.glob(f"{kind}/*.toml")]:
        for copy in copies:
            text = path.read_text().replace(f'id = "{path.stem}"', f'id = "{path.stem}-{copy}"')
            path.with_stem(f"{path.stem}-{copy}").write_text(text)
    for path in folder.glob("contracts/**/*.toml"):
        row = r'(?m)^(  \{ kind = "\w+", name = "[^"]*)(".*\n)'
        path.write_text(re.sub(row, r"\1\2" + "".join(rf"\1_{copy}\2" for copy in copies), path.read_text()))


def main(python: Path, scratch: Path) -> None:
    folders = [
        shutil.copytree(Path(ftenv.database.matrices.__file__).parent, scratch / name) for name in ("small", "large")
    ]
    multiply(folders[1])
    print(f"{'':10}{'today':>8}{f'x{TIMES}':>14}{'ratio':>17}\n{'':10}" + f"{'s':>8}{'MB':>6}" * 2 + "    time  memory")
    for words in (["doctor", "--python", python], ["explain", "run.log"], ["lock", *TARGET, "--offline"]):
        small, large = in_turns([[*FTENV, *words, "--matrices", each] for each in folders], 3, {"run.log": LOG}, ok=1)
        figures = "".join(f"{cost.wall:8.2f}{cost.megabytes:6.0f}" for cost in (small, large))
        print(f"{words[0]:10}{figures}{large.wall / small.wall:8.1f}{large.megabytes / small.megabytes:8.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1], "bin/python").absolute(), Path(temporary))
