"""Real launches from threads, with a script in place of torchrun."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ftenv.system.interpreters.interpreter import inspect_interpreter
from ftenv.system.smoke.plan import SmokePlan
from ftenv.system.smoke.run import run_smoke

# It listens on its port until both launches do. The slow one then outlives the other's clearing up.
TORCHRUN = """
import json, os, socket, sys, time
from pathlib import Path

flags = dict(word.split("=", 1) for word in sys.argv if "=" in word)
host, port = flags["--rdzv_endpoint"].split(":")
scenario = flags["--scenario"]
meeting = Path(os.environ["MEETING"])
with socket.create_server((host, int(port))):
    (meeting / f"{scenario}.started").touch()
    while len(list(meeting.glob("*.started"))) < 2:
        time.sleep(0.01)
while scenario == "ddp" and not (meeting / "single.returned").exists():
    time.sleep(0.01)
event = {"event": "end", "scenario": scenario, "time": 1, "outcome": "passed", "proofs": [os.getcwd()]}
Path("rank0.jsonl").write_text(json.dumps(event) + "\\n")
"""


@pytest.mark.lengthy
def test_two_threads_train_at_once(venv, monkeypatch, tmp_path):
    monkeypatch.setenv("MEETING", str(tmp_path))
    python = venv({"torch/distributed/run.py": TORCHRUN}, torch="2.5.1", transformers="4.47.1", accelerate="1.2.1")
    interpreter = inspect_interpreter(python)

    def train(scenario):
        result = run_smoke(interpreter, SmokePlan("cpu", 1), 30, scenarios=[scenario])
        (tmp_path / f"{scenario}.returned").touch()
        return result

    with ThreadPoolExecutor(2) as pool:
        single, ddp = pool.map(train, ["single", "ddp"])
    assert single.error is None
    assert ddp.error is None
    folders = {Path(result.scenarios[0].proofs[0]) for result in (single, ddp)}
    assert len(folders) == 2
    assert not any(folder.exists() for folder in folders)
