"""`ftenv doctor --script FOLDER` beside Python's own parser and ruff, on whole repositories.

Usage: python bench/folders.py FOLDER...
"""

import os
import sys
from pathlib import Path

from timing import FTENV, in_turns

PINS = "transformers==5.27.1\ntrl==1.20.0\npeft==0.22.0\n"
PARSE_ALL = """
import ast, contextlib, pathlib, sys, warnings
warnings.simplefilter("ignore")
for path in pathlib.Path(sys.argv[1]).rglob("*.py"):
    with contextlib.suppress(SyntaxError):
        ast.parse(path.read_bytes())
"""


def main(folders: list[Path]) -> None:
    os.environ["HF_HUB_OFFLINE"] = "1"
    print(f"{'':24}{'files':>7}{'ftenv s':>9}{'MB':>6}{'ast.parse s':>13}{'ruff s':>8}")
    for folder in folders:
        commands = [
            [*FTENV, "doctor", "--report", "pins.txt", "--script", folder],
            [sys.executable, "-c", PARSE_ALL, folder],
            [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--exit-zero", "--quiet", folder],
        ]
        ftenv, parser, ruff = in_turns(commands, 3, {"pins.txt": PINS}, ok=1)
        files = len(list(folder.rglob("*.py")))
        print(f"{folder.name:24}{files:7}{ftenv.wall:9.1f}{ftenv.megabytes:6.0f}{parser.wall:13.1f}{ruff.wall:8.1f}")


if __name__ == "__main__":
    main([Path(name).absolute() for name in sys.argv[1:]])
