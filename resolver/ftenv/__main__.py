"""The `ftenv` program, and `python -m ftenv`."""

# pathlib would import modules, which is what has to wait.
# ruff: noqa: PTH120

import gc
import os
import sys


def run() -> int:
    _forget_current_folder()
    gc.set_threshold(100_000, 100)  # most objects live to the end, so frequent collections only cost time
    from ftenv.cli.app import main

    status = main()
    gc.freeze()  # or Python searches them all for cycles as it exits
    return status


def _forget_current_folder() -> None:
    """`python -m` puts it on the path, and so does PYTHONPATH=$PYTHONPATH:DIR. A project's yaml.py is not PyYAML."""
    needed = (os.path.dirname(os.path.dirname(__file__)), os.path.dirname(os.__file__))
    try:
        here = os.path.realpath(os.curdir)
    except FileNotFoundError:
        return
    if here not in map(os.path.realpath, needed):
        sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]


if __name__ == "__main__":
    raise SystemExit(run())
