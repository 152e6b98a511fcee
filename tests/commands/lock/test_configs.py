"""A framework's YAML in lock, init and doctor."""

import tomllib
from pathlib import Path

import pytest

from ftenv import api
from support.code import write

pytestmark = pytest.mark.lengthy
A100 = ("--gpu", "A100", "--driver", "580.65.06", "--python-version", "3.11")
TRL = "model_name_or_path: Qwen/Qwen3-8B\ndataset_name: mine\nuse_peft: true\n"


def test_a_config_is_locked_recorded_and_checked(lock, ftenv):
    write({"sft.yaml": TRL})
    pins = lock("--config", "sft.yaml", *A100)
    assert {"trl", "peft"} <= pins.keys()
    assert "bitsandbytes" not in pins
    stored = tomllib.loads(Path("ftenv.lock").read_text())
    assert stored["request"]["configs"] == ["sft.yaml"]
    assert stored["request"]["requirements"] == ["trl"]
    assert stored["models"][0]["model_type"] == "qwen3"
    assert "--config sft.yaml" in Path("requirements.lock.txt").read_text()
    assert api.lock(configs=["sft.yaml"], check=True).ok

    write({"sft.yaml": TRL + "load_in_4bit: true"})
    assert "code-bitsandbytes-missing" in ftenv("lock", "--check", "--json").ids
    assert "bitsandbytes" in lock()

    write({"sft.yaml": "base_model: Qwen/Qwen3-8B\nsequence_len: 8"})
    assert "requirements: axolotl is new" in ftenv("lock", "--check", "--json").json["stale"]


def test_a_config_in_the_place_of_requirements_is_pointed_to_its_flag(ftenv):
    write({"sft.yaml": TRL})
    ran = ftenv("lock", "sft.yaml", *A100)
    assert ran.status == 2
    assert "--config" in ran.err


def test_init_records_it(ftenv):
    write({"configs/sft.yaml": TRL, "compose.yaml": "services: {}"})
    config = ftenv("init", *A100, "--json").json["config"]
    assert config["configs"] == ["configs/sft.yaml"]
    assert "requirements" not in config


def test_doctor_checks_its_model_and_its_settings(ftenv):
    settings = "bf16: true\nnum_generations: 3\ngeneration_batch_size: 8\ndataloader_drop_last: true"
    write({"grpo.yaml": TRL + settings, "freeze.txt": "torch==2.6.0\ntransformers==4.50.0\ntrl==0.18.0"})
    flags = ("--report", "freeze.txt", "--gpu", "T4", "--gpus", "2", "--dataset-rows", "4", "--json")
    found = set(ftenv("doctor", "--config", "grpo.yaml", *flags).ids)
    assert "code-transformers" in found
    assert {name for name in found if name.startswith("run-")} == {
        "run-bf16-unsupported",
        "run-generations-indivisible",
        "run-no-batches",
    }
