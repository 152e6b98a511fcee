"""The frameworks' scenarios in real locks. Each test installs its own, and removes it with its downloads."""

import shutil
from pathlib import Path

import pytest

from ftenv.database.database import load_database

pytestmark = [pytest.mark.slow, pytest.mark.weekly]

# What to lock, and the scenarios that must train. Those of the other installed frameworks must import.
LOCKS = {
    "axolotl": ["axolotl"],
    "llamafactory": ["llamafactory"],
    "ms-swift": ["ms-swift"],
    "sentence-transformers[train]": ["sentence-transformers"],
    "trl[vllm]": ["trl"],
    "unsloth": ["unsloth"],
    "verl": [],
}

# Every Python process of the run refuses to reach another host, and notes the attempt.
CLOSED_NETWORK = """
import os, sys

def refuse(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in (None, "", "localhost", "127.0.0.1", "::1", os.uname().nodename):
        with open(os.path.join(os.path.dirname(__file__), "attempts"), "a") as attempts:
            attempts.write(f"{sys.argv[0]} {host}\\n")
        raise OSError("the network is closed")

sys.addaudithook(refuse)
"""


@pytest.fixture
def install(ftenv, monkeypatch, tmp_path):
    """Locks and syncs, and then closes the network."""
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))

    def run(requirement):
        for words in (["lock", requirement, "--gpu", "H100", "--driver", "580"], ["sync"]):
            ran = ftenv(*words)
            assert ran.status == 0, ran.err
        Path("hook").mkdir()
        Path("hook/sitecustomize.py").write_text(CLOSED_NETWORK)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "hook"))

    yield run
    for folder in ("uv", ".venv"):
        shutil.rmtree(tmp_path / folder, ignore_errors=True)


def smoke(ftenv, names, *flags):
    """Return the whole answer, and each scenario by its name."""
    scenarios = ",".join(f"framework:{name}" for name in names)
    ran = ftenv("smoke", "--cpu", "--scenario", scenarios, "--timeout", "1800", "--json", *flags)
    return ran.json, {each["name"].removeprefix("framework:"): each for each in ran.json["scenarios"]}


@pytest.mark.parametrize("requirement", LOCKS)
def test_the_newest_release_trains_or_imports(ftenv, install, requirement):
    install(requirement)
    name = requirement.partition("[")[0]
    names = [name, "vllm"] if name == "trl" else [name]
    answer, scenarios = smoke(ftenv, names)
    for name in names:
        if name in LOCKS[requirement]:
            assert scenarios[name]["outcome"] == "passed", answer["error"]
            assert len(scenarios[name]["losses"]) == 8
        else:
            assert scenarios[name]["outcome"] == "skipped", answer["error"]
            assert f"; imported {name}" in scenarios[name]["detail"]
    attempts = Path("hook/attempts")
    assert not attempts.exists(), attempts.read_text()


def test_every_framework_is_tried():
    locked = {requirement.partition("[")[0] for requirement in LOCKS}
    assert locked | {"vllm"} == set(load_database().launches)


# It reports a falling loss, and saves what it is told to.
PRETENDER = """
evidence = [{{ kind = "derived", source = "this test" }}]
imports = [{{ modules = ["torch"] }}]

[[trainings]]
command = ["python", "pretend.py"]
examples = [{{ text = "1" }}]
state = "state.json"
weights = "saved.safetensors"
files."state.json" = '{{"log_history": [{{"loss": 2}}, {{"loss": 1}}]}}'
files."pretend.py" = '''
import torch
from safetensors.torch import load_file, save_file
weights = load_file("model/model.safetensors")
save_file({saved}, "saved.safetensors")
'''
"""


def test_weights_that_did_not_train_fail(ftenv, install):
    saved = {
        "torch": "{name: weight.bfloat16() for name, weight in weights.items()}",
        "transformers": "{'q.lora_A': torch.ones(2), 'q.lora_B': torch.zeros(2)}",
        "accelerate": "{name: weight / 0 for name, weight in weights.items()}",
    }
    Path("mine/smoke").mkdir(parents=True)
    for name, expression in saved.items():
        Path(f"mine/smoke/{name}.toml").write_text(PRETENDER.format(saved=expression))
    install("transformers[torch]")
    answer, scenarios = smoke(ftenv, saved, "--matrices", "mine", "--nproc-per-node", "1")
    shutil.rmtree(Path(answer["log"]).parent)
    assert scenarios["torch"]["detail"].endswith("the saved weights are those that it started with")
    assert scenarios["transformers"]["detail"].endswith("the saved weights are those that it started with")
    assert scenarios["accelerate"]["detail"].endswith("is not finite")
