"""What is launched on GPUs, and how a failure counts. A script stands for the launch, as in test_run.py."""

import json
import shutil
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pytest
from ftenv.system.images.smoke import packages
from ftenv.system.images.smoke.report import CannotRunError
from packaging.version import Version

from ftenv.core.errors import FtenvError
from ftenv.database.scenarios import IN_EVERY_SCENARIO
from ftenv.system.interpreters.interpreter import Interpreter
from ftenv.system.smoke.launch import LOG_NAME, command_for, patience, settings_for
from ftenv.system.smoke.nodes import Nodes
from ftenv.system.smoke.plan import SmokePlan
from ftenv.system.smoke.record import as_run
from ftenv.system.smoke.run import run_smoke
from ftenv.system.smoke.turns import in_turns, next_turn
from support.nvml import A100

PYTHON = Interpreter(Path(), "3.11.7", dict.fromkeys(IN_EVERY_SCENARIO, Version("1")), {})
TWO_NODES = SmokePlan("cuda", 4, "H100", Nodes(2, 1, "node0", 29500))


def launcher(failing=(), simulated_rank=None):
    def launch(_python, plan, script, out, _timeout):
        (out / LOG_NAME).touch()
        for name in [word.removeprefix("--scenario=") for word in script if word.startswith("--scenario=")]:
            end = {"event": "end", "scenario": name, "time": 1, "outcome": "passed"}
            if name in failing:
                end |= {"outcome": "failed", "detail": "ProofError: wrong"}
            for rank in plan.own_ranks:
                with (out / f"rank{rank}.jsonl").open("a") as file:
                    print(json.dumps(end | {"simulated": rank == simulated_rank}), file=file)
            if name in failing:
                return 1
        return 0

    return launch


@pytest.fixture
def smoke(ftenv, venv, gpus, monkeypatch):
    """Runs the command on two cards, with transformers 4.47.1 and the named scenarios failing."""
    gpus(A100, A100)
    python = venv(torch="2.5.1", transformers="4.47.1", accelerate="1.2.1")

    def run(*words, failing):
        monkeypatch.setattr("ftenv.commands.smoke.command.run_smoke", partial(run_smoke, launcher=launcher(failing)))
        ran = ftenv("smoke", "--python", python, "--json", *words)
        shutil.rmtree(Path(ran.json["log"]).parent)
        return ran

    return run


@pytest.mark.lengthy
def test_a_strategy_that_nobody_asked_for_is_told_and_fails_nothing(smoke):
    ran = smoke("--junit", "junit.xml", "--record", "mine.toml", failing=["dataparallel"])
    assert ran.status == 0
    assert ran.json["ok"] is True
    assert "dataparallel" not in ran.json["passed"]
    assert "Do not use dataparallel with this stack" in ran.err
    assert [(each["name"], each["outcome"]) for each in ran.json["scenarios"] if each["excused"]] == [
        ("dataparallel", "failed")
    ]
    severities = {finding["id"]: finding["severity"] for finding in ran.json["findings"]}
    assert severities["transformers-dataparallel-divides-gradients"] == "warning"
    assert ElementTree.parse("junit.xml").getroot()[0].get("failures") == "0"
    assert 'failed = ["dataparallel"]' in Path("mine.toml").read_text()


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("words", "failing"),
    [
        (["--scenario", "ddp,dataparallel"], ["dataparallel"]),
        (["--scenario", "all"], ["dataparallel"]),
        ([], ["ddp", "dataparallel"]),
        ([], ["zero3"]),
    ],
)
def test_a_strategy_fails_the_run_if_it_was_asked_for_or_ddp_fails_too(smoke, words, failing):
    ran = smoke(*words, failing=failing)
    assert ran.status == 1
    assert not any(each["excused"] for each in ran.json["scenarios"])


def test_a_failure_that_keeps_other_scenarios_from_running_is_not_excused():
    names = ["ddp", "fsdp1", "zero2"]
    result = run_smoke(PYTHON, TWO_NODES, 60, launcher(["fsdp1"]), scenarios=names, keep_going=True, unasked=["fsdp1"])
    shutil.rmtree(result.log.parent)
    assert result.skipped == ("zero2: not run after fsdp1 failed",)
    assert result.error.startswith("fsdp1: ")


def test_only_a_run_whose_every_rank_had_a_real_gpu_becomes_a_record():
    plan = SmokePlan("cuda", 2, "H100")
    real = run_smoke(PYTHON, plan, 60, launcher(), scenarios=["ddp"])
    assert as_run(real, PYTHON, "x86_64").where == "nccl x2"

    simulated = run_smoke(PYTHON, plan, 60, launcher(simulated_rank=1), scenarios=["ddp"])
    assert simulated.plan.where == "simulated x2"
    with pytest.raises(FtenvError, match="its GPUs were simulated"):
        as_run(simulated, PYTHON, "x86_64")


def test_what_opens_other_gpus_runs_on_each_node_after_the_ranks_have_gone():
    names = in_turns(["devices", "dataparallel", "ddp", "framework:trl", "model:qwen3"], TWO_NODES)
    assert names == ["devices", "ddp", "model:qwen3", "framework:trl", "dataparallel"]
    assert next_turn(names, TWO_NODES).names == names[:3]
    assert next_turn(names, TWO_NODES).plan == TWO_NODES
    assert next_turn(names[3:], TWO_NODES).options == ["--gpus=0"]
    assert next_turn(names[4:], TWO_NODES).options == ["--gpus=4"]
    assert next_turn(names[4:], TWO_NODES).plan == SmokePlan("cuda", 1, "H100")


def test_on_a_cpu_all_share_one_launch():
    names = ["devices", "dataparallel", "ddp", "framework:trl"]
    plan = SmokePlan("cpu", 2)
    assert next_turn(in_turns(names, plan), plan).names == names


def test_nodes_wait_for_one_another_for_as_long_as_the_run_may_take():
    assert "--rdzv_conf=timeout=7260" in command_for(PYTHON, TWO_NODES, ["x.py"], 29500, 7200)
    assert patience(float("inf")) * 1000 < 2**31


def test_no_kernel_is_downloaded():
    assert settings_for(PYTHON, TWO_NODES, "scratch")["USE_HUB_KERNELS"] == "0"


def test_flash_attn_4_is_not_taken_for_flash_attn(monkeypatch, tmp_path):
    """These are the folders of its wheel."""
    Path("flash_attn/cute").mkdir(parents=True)
    Path("flash_attn_4-4.0.0b43.dist-info").mkdir()
    Path("flash_attn_4-4.0.0b43.dist-info/METADATA").write_text("Name: flash-attn-4\nVersion: 4.0.0b43\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(CannotRunError, match="flash-attn is not installed"):
        packages.need(None, "flash-attn", "2.1")
