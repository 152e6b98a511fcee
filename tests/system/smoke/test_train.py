"""The whole command, with real torch."""

import shutil
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ftenv.database.database import load_database
from ftenv.database.scenarios import SCENARIOS
from support.nvml import A100

pytestmark = pytest.mark.slow


def outcomes(ran):
    return {each["name"]: each["outcome"] for each in ran.json["scenarios"]}


def test_all_that_a_cpu_can_run_passes_on_two_ranks(ftenv, project):
    names = ",".join(SCENARIOS)  # `all` would add trl's own command, which test_real_frameworks.py runs
    ran = ftenv("smoke", project, "--scenario", names, "--json", "--record", "mine.toml", "--junit", "junit.xml")
    assert ran.status == 0, ran.err
    assert ran.json["where"] == "cpu-gloo x2", ran.err
    others = {name: outcome for name, outcome in outcomes(ran).items() if outcome != "passed"}
    assert others == dict.fromkeys(["dataparallel", "fp16", "flash-attn"], "skipped")
    assert {"import bitsandbytes", "import deepspeed", "import trl", "lora-ddp", "zero3"} < set(ran.json["passed"])
    assert "flash-attn: it needs a GPU" in ran.json["skipped"]
    assert "17 passed, 3 skipped" in ran.err
    (run,) = tomllib.loads(Path("mine.toml").read_text())["runs"]
    assert run["where"] == "cpu-gloo x2"
    assert run["passed"] == ran.json["passed"]
    assert run["skipped"] == ran.json["skipped"]
    suite = ElementTree.parse("junit.xml").getroot()[0]
    assert suite.get("tests") == "20"
    assert suite.get("failures") == "0"
    assert suite.get("skipped") == "3"


def test_a_failure_is_explained_and_the_rest_still_run(ftenv, project, plant):
    plant(
        """
        def forward(*_, **__):
            raise RuntimeError("unable to write to file </torch_1_2_3>: No space left on device (28)")
        torch.nn.parallel.DistributedDataParallel.forward = forward
        """
    )
    ran = ftenv("smoke", project, "--scenario", "ddp,dataparallel,fp16", "--json", "--record", "mine.toml")
    assert outcomes(ran) == {"devices": "passed", "dataparallel": "skipped", "ddp": "failed", "fp16": "skipped"}
    assert ran.status == 1
    assert ran.json["skipped"][-1][:20] == "fp16: it needs a GPU"
    assert not Path("mine.toml").exists()
    assert ran.json["findings"][0]["category"] == "container"
    logs = Path(ran.json["log"]).parent
    assert any("No space left" in (logs / f"ddp.rank{rank}.log").read_text() for rank in (0, 1))
    assert {path.name for path in logs.iterdir()} == {
        "output.log",
        "ddp.rank0.log",
        "ddp.rank1.log",
        "ddp.torchrun.log",
    }
    shutil.rmtree(logs)


def test_links_are_tested_one_by_one_among_three_ranks(ftenv, project, plant):
    plant(
        """
        real = torch.distributed.all_reduce
        def all_reduce(message, group=None):
            real(message, group=group)
            if group is not None and torch.distributed.get_process_group_ranks(group) == [1, 2]:
                message[7] += 1
        torch.distributed.all_reduce = all_reduce
        """
    )
    ran = ftenv("smoke", project, "--scenario", "devices", "--nproc-per-node", 3, "--json")
    shutil.rmtree(Path(ran.json["log"]).parent)
    assert ran.status == 1
    assert "the link between rank 1 (" in ran.json["error"]
    assert "and rank 2 (" in ran.json["error"]
    assert "has 1 wrong element" in ran.json["error"]


def test_doctor_reads_the_real_build(ftenv, project, gpus):
    gpus(A100, driver="470.82.01", cuda=11040)
    ran = ftenv("doctor", "--python", project / ".venv", "--json")
    version = ran.json["environment"]["packages"]["torch"]
    assert version in {f"{build.version}+{build.variant}" for build in load_database().torch}
    assert ran.status == 1
    assert ran.ids[0] == "driver-too-old"


def test_gpus_that_torch_cannot_use_are_a_failure_not_a_cpu_run(ftenv, project, gpus, monkeypatch):
    gpus(A100, driver="580.95.05", cuda=13000)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-ab00-cafe")  # the stub's card, and so no real one
    ran = ftenv("smoke", project, "--json")
    shutil.rmtree(Path(ran.json["log"]).parent)
    assert ran.status == 1
    assert ran.json["where"] == "cuda x1"
    assert ran.json["passed"] == []
    assert "the driver shows 1 GPU(s), and torch sees 0" in ran.json["error"]
