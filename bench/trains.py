"""How many lists lock to something that trains, with ftenv, with uv and with pip-compile.

Usage: python bench/trains.py [LISTS.toml]

Each lock is installed with plain uv, and judged by `ftenv smoke`, whose verdict uses no rule. pip-compile solves
for the Python that runs it, so lists for another are left out. Each release of torch takes 5 GB of uv's cache.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from uv import find_uv_bin

from timing import FTENV, TARGET, lists

PYTHON = "{}.{}".format(*sys.version_info)
UV = find_uv_bin()
LOCK = "requirements.lock.txt"
TOOLS = {
    "ftenv": [*FTENV, "lock", *TARGET, "--python-version", PYTHON, "-r", "requirements.in"],
    "uv": [UV, "pip", "compile", "--python", sys.executable, "requirements.in", "-o", LOCK],
    "pip-compile": [sys.executable, "-m", "piptools", "compile", "requirements.in", "-o", LOCK],
}


def failure(lock: list[str], folder: str) -> str | None:
    """Lock with this command, install and train. Return what went wrong, if anything."""
    steps = {
        "does not lock": lock,
        "has no environment": [UV, "venv", "--python", sys.executable],
        "does not install": [UV, "pip", "sync", "--python", ".venv", LOCK],
    }
    for name, command in steps.items():
        if subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode:
            return name
    smoke = subprocess.run([*FTENV, "smoke", "--python", ".venv", "--json"], cwd=folder, capture_output=True)
    if smoke.returncode == 0:
        return None
    error = json.loads(smoke.stdout)["error"]
    return error.splitlines()[0][:90]


def main() -> None:
    requests = [request for request in lists() if request["python"] == PYTHON]
    trained = Counter()
    for request in requests:
        for tool, command in TOOLS.items():
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "requirements.in").write_text("\n".join(request["requirements"]))
                why = failure(command, folder)
            if why is None:
                trained[tool] += 1
            print(f"{request['id']:28}{tool:13}{why or 'trains'}", flush=True)
    print("; ".join(f"{tool}: {trained[tool]} of {len(requests)} train" for tool in TOOLS))


if __name__ == "__main__":
    main()
