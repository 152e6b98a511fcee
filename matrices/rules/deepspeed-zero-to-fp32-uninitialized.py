# /// script
# requires-python = "==3.11.*"
# dependencies = ["torch==2.5.1", "huggingface-hub", "setuptools"]
#
# [tool.ftenv]
# bad = ["deepspeed==0.16.0"]
# good = ["deepspeed==0.16.1"]
# date = 2024-12-06
# ranks = 2
# fails-with = 'AssertionError: the converted weights differ'
# ///
import deepspeed
import torch
from deepspeed.utils.zero_to_fp32 import convert_zero_checkpoint_to_fp32_state_dict

deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False  # spares compiling it

torch.manual_seed(0)
model = torch.nn.Linear(64, 64, bias=False)
weight = model.weight.detach().clone()
optimizer = torch.optim.AdamW(model.parameters())
config = {"train_micro_batch_size_per_gpu": 1, "zero_optimization": {"stage": 2}}
engine, *_ = deepspeed.initialize(model=model, optimizer=optimizer, config=config)
engine.save_checkpoint("checkpoint")

if engine.global_rank == 0:
    convert_zero_checkpoint_to_fp32_state_dict("checkpoint", "converted")
    converted = torch.load("converted/pytorch_model.bin")
    assert torch.equal(converted["weight"], weight), "the converted weights differ from the model's"
