import shutil
import tomllib
from pathlib import Path

import pytest
from packaging.version import Version

from ftenv.core.errors import InputError
from ftenv.database.database import load_database
from ftenv.system.interpreters.interpreter import Interpreter
from ftenv.system.machine.detect import detect_machine
from ftenv.system.smoke.plan import SmokePlan, plan_for
from ftenv.system.smoke.record import record_stack
from ftenv.system.smoke.result import Scenario, SmokeResult
from ftenv.system.smoke.verdict import smoke_result
from support.nvml import A100


@pytest.mark.parametrize(
    ("cards", "where", "words"),
    [
        ([], "cpu-gloo x2", "2 CPU ranks with gloo"),
        ([A100], "cuda x1", "1 x NVIDIA A100-SXM4-40GB"),
        ([A100] * 4, "nccl x4", "4 x NVIDIA A100-SXM4-40GB with NCCL"),
        (["8.0 81920 2 NVIDIA A100"] * 2, "cuda x1", "1 x NVIDIA A100"),
    ],
)
def test_where_it_runs(gpus, cards, where, words):
    gpus(*cards)
    plan = plan_for(detect_machine(load_database().hardware).target)
    assert plan.where == where
    assert plan.describe() == words


def test_an_environment_that_lacks_the_stack(ftenv, venv):
    ran = ftenv("smoke", "--python", venv(transformers="4.47.1"))
    assert ran.status == 1
    assert "it lacks torch, accelerate" in ran.err


def test_a_lock_that_was_never_synced(ftenv):
    Path("ftenv.lock").touch()
    ran = ftenv("smoke")
    assert ran.status == 2
    assert "run `ftenv sync`" in ran.err


def test_a_broken_torch_fails_with_its_error(ftenv, venv):
    python = venv(
        {"torch/__init__.py": "raise OSError('libcudnn.so.9')"}, torch="2.5.1", transformers="4", accelerate="1"
    )
    ran = ftenv("smoke", "--python", python, "--json", "--record", "stack.toml")
    shutil.rmtree(Path(ran.json["log"]).parent)
    assert ran.status == 1
    assert ran.json["ok"] is False
    assert not Path("stack.toml").exists()
    assert "OSError: libcudnn.so.9" in ran.json["error"]


def test_runs_are_recorded_only_beside_the_same_versions():
    def save(torch, plan):
        interpreter = Interpreter(Path(), "3.11.7", {"torch": Version(torch)}, {})
        record_stack(Path("mine.toml"), interpreter, SmokeResult(plan, 1, ("lora-ddp",)), "x86_64", load_database())

    save("2.5.1+cu124", SmokePlan("cpu", 2))
    save("2.5.1+cu124", SmokePlan("cuda", 8, "H100"))
    stack = tomllib.loads(Path("mine.toml").read_text())
    assert stack["id"] == "mine"
    assert stack["packages"] == {"torch": "2.5.1"}
    assert [run["where"] for run in stack["runs"]] == ["cpu-gloo x2", "nccl x8"]
    with pytest.raises(InputError, match="other versions"):
        save("2.5.1+cu121", SmokePlan("cpu", 2))


@pytest.mark.parametrize(
    ("trained", "is_flaw", "is_recorded"), [(True, True, True), (True, False, False), (False, True, False)]
)
def test_a_new_stack_is_recorded_with_its_flaws_if_it_trains(ftenv, venv, monkeypatch, trained, is_flaw, is_recorded):
    def run_smoke(_interpreter, plan, *_, **__):
        scenarios = [Scenario("devices", "passed"), Scenario("sft-eos", "failed", "masked", flaw=is_flaw)]
        if trained:
            scenarios.append(Scenario("ddp", "passed", losses=(2.0, 1.0)))
        return smoke_result(scenarios, plan, 1, None, has_peft=False)

    monkeypatch.setattr("ftenv.commands.smoke.command.run_smoke", run_smoke)
    python = venv(torch="2.5.1", transformers="4.47.1", accelerate="1.2.1", trl="0.13.0")
    ran = ftenv("smoke", "--python", python, "--cpu", "--json", "--record", "stack.toml")
    assert ran.status == 1
    assert Path("stack.toml").exists() == is_recorded
    if is_recorded:
        assert tomllib.loads(Path("stack.toml").read_text())["runs"][0]["failed"] == ["sft-eos"]
        assert ran.ids == ["trl-sft-eos-masked-as-pad"]
