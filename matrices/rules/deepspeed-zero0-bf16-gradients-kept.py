# /// script
# requires-python = "==3.11.*"
# dependencies = ["torch==2.9.1", "setuptools"]
#
# [tool.ftenv]
# bad = ["deepspeed==0.18.5"]
# good = ["deepspeed==0.18.6"]
# date = 2026-02-13
# ranks = 2
# fails-with = 'AssertionError: the gradient is kept after the step'
# ///
import deepspeed
import torch

deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False  # spares compiling it

model = torch.nn.Linear(4, 1, bias=False)
optimizer = torch.optim.AdamW(model.parameters())
config = {"train_micro_batch_size_per_gpu": 1, "bf16": {"enabled": True}, "zero_optimization": {"stage": 0}}
engine, *_ = deepspeed.initialize(model=model, optimizer=optimizer, config=config)
engine.backward(engine(torch.ones(1, 4, dtype=torch.bfloat16)).sum())
engine.step()

gradient = model.weight.grad
assert gradient is None or not gradient.any(), "the gradient is kept after the step"
