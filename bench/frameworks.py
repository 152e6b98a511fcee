"""What each training framework locks to on three GPUs, and whether one lock of each works.

Usage: python bench/frameworks.py [--install GPU] [--glibc VERSION] [--keep DIR] [NAME...]

With --install, each lock for that GPU is installed by `ftenv sync`, the module that trains is
imported, and `ftenv smoke` runs. No GPU is needed. Each release of torch takes 5 GB of uv's cache.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from timing import FTENV

PYTHON = "3.12"
TARGETS = {"T4": "535", "H100": "550", "B200": "580"}
SHOWN = ("torch", "transformers", "vllm")


class Framework(NamedTuple):
    requirement: str
    module: str
    """What a training run imports."""


FRAMEWORKS = {
    "unsloth": Framework("unsloth", "unsloth"),
    "axolotl": Framework("axolotl", "axolotl.cli.train"),
    "llamafactory": Framework("llamafactory", "llamafactory.train.tuner"),
    "ms-swift": Framework("ms-swift", "swift.pipelines.train.sft"),
    "verl": Framework("verl[vllm]", "verl.trainer.main_ppo"),
    "trl": Framework("trl[vllm]", "trl.trainer.grpo_trainer"),
}


def run(command: list[str], folder: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def lock(name: str, gpu: str, flags: list[str], folder: Path) -> bool:
    """Lock the framework afresh, print its row and why nothing newer was taken, and return whether it locked."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ftenv.lock").unlink(missing_ok=True)
    target = ["--gpu", gpu, "--driver", TARGETS[gpu], "--python-version", PYTHON, *flags]
    started = time.perf_counter()
    done = run([*FTENV, "lock", FRAMEWORKS[name].requirement, *target, "--json"], folder)
    row = f"{name:14}{gpu + '/' + TARGETS[gpu]:10}{time.perf_counter() - started:6.1f}  "
    result = json.loads(done.stdout)
    if done.returncode:
        print(f"{row}refused: {result['error']}", flush=True)
        return False

    print(row + "".join(f"{result['packages'].get(each, '-'):14}" for each in (name, *SHOWN)), flush=True)
    for decision in result["decisions"]:
        if decision["package"] in (name, "vllm") and "instead_of" in decision:
            print(f"    not {decision['package']} {decision['instead_of']}: {decision['reason']}")
    return True


def install_and_try(name: str, folder: Path) -> None:
    framework = FRAMEWORKS[name]
    steps = {
        "installs": [*FTENV, "sync", "--force"],  # the lock is for a GPU that this machine need not have
        f"imports {framework.module}": [".venv/bin/python", "-c", f"import {framework.module}"],
        "passes smoke": [*FTENV, "smoke", "--python", ".venv"],
    }
    for claim, command in steps.items():
        done = run(command, folder)
        if done.returncode:
            print(f"{folder.name}: FAILS, not {claim}:\n{done.stderr[-2000:]}{done.stdout[-2000:]}", flush=True)
            return
        print(f"{folder.name}: {claim}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(FRAMEWORKS))
    parser.add_argument("--install", choices=TARGETS)
    parser.add_argument("--glibc", help="the targets' glibc, in place of ftenv's default")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave each project in DIR/NAME-GPU")
    arguments = parser.parse_args()
    flags = ["--glibc", arguments.glibc] if arguments.glibc else []

    with tempfile.TemporaryDirectory() as scratch:
        root = arguments.keep or Path(scratch)
        print(f"{'framework':14}{'target':10}{'s':>6}  " + "".join(f"{each:14}" for each in ("release", *SHOWN)))
        to_install = {}
        for name in arguments.names or FRAMEWORKS:
            for gpu in TARGETS:
                folder = root / f"{name}-{gpu}"
                if lock(name, gpu, flags, folder) and gpu == arguments.install:
                    to_install[name] = folder
        for name, folder in to_install.items():
            install_and_try(name, folder)


if __name__ == "__main__":
    main()
