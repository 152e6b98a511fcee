"""`ftenv doctor` warns of each core failure before the run, and not of a run that differs in its cause."""

import json
from pathlib import Path

TRAINER = """
import torch
from transformers import AutoModelForCausalLM, Trainer, TrainingArguments
{before}
args = TrainingArguments("out", {arguments})
model = AutoModelForCausalLM.from_pretrained("tiny")
{after}
Trainer(model=model, args=args, train_dataset=rows()).train()
"""
LOOP = """
import torch.distributed as dist
from torch.utils.data import DataLoader, DistributedSampler

dist.init_process_group("nccl")
rows = load()
batches = DataLoader(rows, batch_size=4, sampler=DistributedSampler(rows), drop_last=True)
"""


def trainer(before="", arguments="", after=""):
    return TRAINER.format(before=before, arguments=arguments, after=after)


def problems(ftenv, report, launch, script, *flags, processes=2):
    """The errors and warnings, by id, for two A10Gs."""
    Path("launch.yaml").write_text(f"distributed_type: {launch}\nnum_processes: {processes}\n")
    Path("train.py").write_text(script)
    words = ("--report", "-", "--gpu", "A10G", "--gpus", 2, "--config", "launch.yaml", "--script", "train.py")
    ran = ftenv("doctor", *words, *flags, "--json", stdin=report.encode())
    found = {each["id"]: each for each in ran.json["findings"] if each["severity"] != "info"}
    assert ran.status == any(each["severity"] == "error" for each in found.values())
    return found


def test_a_dataset_that_leaves_a_rank_no_batch(ftenv):
    found = problems(ftenv, "torch==2.5.1", "MULTI_GPU", LOOP, "--dataset-rows", 6)["run-no-batches"]
    assert found["severity"] == "error"
    assert found["title"] == "train.py, line 7: 6 rows leave no batch of 4 for each of 2 ranks"
    assert "at least 7 rows" in found["fix"]
    assert not problems(ftenv, "torch==2.5.1", "MULTI_GPU", LOOP, "--dataset-rows", 7)


def test_fsdp_with_the_inverted_no_sync(ftenv):
    rule = "transformers-fsdp-no-sync-inverted"
    assert problems(ftenv, "transformers==4.46.2", "FSDP", trainer())[rule]["severity"] == "error"
    assert rule not in problems(ftenv, "transformers==4.46.3", "FSDP", trainer())
    assert rule not in problems(ftenv, "transformers==4.46.2", "MULTI_GPU", trainer())


def test_a_gpu_as_the_default_device(ftenv):
    rule = "accelerate-default-device-cpu-generator"
    pins = "accelerate==1.1.1"
    assert problems(ftenv, pins, "MULTI_GPU", trainer('torch.set_default_device("cuda")'))[rule]["severity"] == "error"
    assert rule not in problems(ftenv, pins, "MULTI_GPU", trainer('torch.set_default_device("cpu")'))
    perhaps = trainer('if fast():\n    torch.set_default_device("cuda")')
    assert problems(ftenv, pins, "MULTI_GPU", perhaps)[rule]["severity"] == "warning"


def test_trusting_remote_code_does_not_show_that_there_is_any(ftenv):
    script = trainer(arguments="gradient_checkpointing=True").replace('"tiny"', '"tiny", trust_remote_code=True')
    found = problems(ftenv, "transformers==4.35.2", "MULTI_GPU", script)
    assert found["transformers-remote-model-checkpointing-hook"]["severity"] == "warning"


def test_dataparallel_by_accident(ftenv):
    rule = "transformers-dataparallel-scalar-token-count"
    pins = "transformers==4.50.3"
    found = problems(ftenv, pins, "'NO'", trainer(), processes=1)
    assert found[rule]["severity"] == "error"
    assert "run-dataparallel" not in found
    found = problems(ftenv, pins, "MULTI_GPU", trainer())
    assert rule not in found
    assert "run-dataparallel" not in found


def test_a_resize_under_zero3(ftenv):
    def under(stage):
        Path("ds.json").write_text(json.dumps({"zero_optimization": {"stage": stage}, "train_batch_size": "auto"}))
        script = trainer(arguments='deepspeed="ds.json"', after="model.resize_token_embeddings(32001)")
        return problems(ftenv, "transformers==4.32.1", "MULTI_GPU", script)

    rule = "transformers-zero3-resize-empty-lm-head"
    assert under(3)[rule]["severity"] == "error"
    assert rule not in under(2)


def test_a_containers_small_shared_memory(ftenv):
    rule = "torch-nccl-small-shm-sigbus"
    report = "torch version ..... 2.0.1\nshared memory (/dev/shm) size .... {}"
    assert problems(ftenv, report.format("64.00 MB"), "MULTI_GPU", trainer())[rule]["severity"] == "error"
    assert not problems(ftenv, report.format("8.00 GB"), "MULTI_GPU", trainer())
