# /// script
# requires-python = "==3.11.*"
# dependencies = ["torch==2.9.1", "setuptools"]
#
# [tool.ftenv]
# bad = ["deepspeed==0.19.8"]
# good = ["deepspeed==0.19.9"]
# date = 2026-10-30
# ranks = 2
# ///
import deepspeed
import torch

deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False  # spares compiling it

model = torch.nn.Linear(4, 4)
model.logit_scale = torch.nn.Parameter(torch.tensor(1.0))
optimizer = torch.optim.AdamW(model.parameters())
config = {"train_micro_batch_size_per_gpu": 1, "zero_optimization": {"stage": 2}}
deepspeed.initialize(model=model, optimizer=optimizer, config=config)
