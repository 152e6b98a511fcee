"""`ftenv explain` beside `grep -c`, on generated logs that hide one real error in their middle.

Usage: python bench/explain.py [MEGABYTES [KIND]...]

Each log is written to a temporary folder, read once by grep so that it is cached, measured, and deleted.
"""

import json
import os
import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from timing import FTENV, measure

MEGABYTES = int(sys.argv[1]) if sys.argv[1:] else 1024
FRAME = '  File "/venv/lib/python3.11/site-packages/torch/nn/modules/module.py", line 1736, in forward\n    run()\n'
FAILURE = (
    f"\nTraceback (most recent call last):\n{FRAME * 20}"
    "AssertionError: Check batch related parameters. train_batch_size is not equal to "
    "micro_batch_per_gpu * gradient_acc_step * world_size 64 != 4 * 2 * 1\n\n"
)
EXPECTED = "deepspeed-batch-size-mismatch"


def word() -> str:
    return "".join(random.choices("ghijklmnopqrstuvwxyz", k=12))


KINDS: dict[str, Callable[[int], str]] = {
    "steps": lambda n: f"[rank{n % 8}]: step {n}: lr {random.random():.6f}, {random.randrange(9999)} tokens a second\n",
    "bars": lambda n: f"\r\x1b[32m{n % 100}%|██████▌   | {n}/99999 [00:{n % 60:02}<10:00, 1.{n % 97}it/s]\x1b[0m",
    "warnings": lambda n: f"/venv/torch/utils/checkpoint.py:{n}: UserWarning: sample {n} is longer than the limit\n",
    "distinct-warnings": lambda n: f"[rank{n % 8}]: WARNING {word()} was skipped, as {word()}.jpg is missing\n",
    "repeated-errors": lambda n: (
        f"Exception ignored in: <function close at {n}>\nTraceback (most recent call last):\n{FRAME * 3}"
        f"OSError: [Errno 9] Bad file descriptor {n}\n"
    ),
    "distinct-errors": lambda n: f"Exception ignored in: <reader>\nOSError: cannot read {word()}.jpg of the data\n",
    "short-lines": lambda n: f"{n % 100}\n",
    "one-line": lambda n: f"{word()} {n} ",
}


def write(path: Path, line: Callable[[int], str]) -> None:
    lines = []
    size = 0
    while size < 2**22:
        text = line(len(lines)).encode()
        lines.append(text)
        size += len(text)
    block = b"".join(lines)
    blocks = max(MEGABYTES * 2**20 // size, 2)
    with path.open("wb") as log:
        for index in range(blocks):
            if index == blocks // 2:
                log.write(FAILURE.encode())
            log.write(block)


def write_in_a_child(path: Path, line: Callable[[int], str]) -> None:
    """Keep the memory that writing takes out of the peak that later children inherit."""
    child = os.fork()
    if child == 0:
        write(path, line)
        os._exit(0)
    os.waitpid(child, 0)


def main() -> None:
    columns = "   CPU s  wall s  peak MB "
    print(f"{'':18}{'ftenv':^26}{'grep':^26}")
    print(f"{f'{MEGABYTES} MB':18}{columns}{columns} cause")
    for kind in sys.argv[2:] or KINDS:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "run.log")
            write_in_a_child(path, KINDS[kind])
            grep = ["grep", "-c", "Error", path]
            measure(grep)  # so that the log is cached
            peer, _ = measure(grep)
            ours, output = measure([*FTENV, "explain", "--json", path], ok=1)
        findings = json.loads(output)["findings"]
        found = findings and findings[0]["id"] == EXPECTED
        figures = "".join(f"{cost.cpu:8.1f}{cost.wall:8.1f}{cost.megabytes:9.0f} " for cost in (ours, peer))
        print(f"{kind:18}{figures} {'found' if found else 'MISSED'}", flush=True)


if __name__ == "__main__":
    main()
