# /// script
# requires-python = "==3.11.*"
# dependencies = ["torch==2.9.1", "transformers==4.57.3", "setuptools"]
#
# [tool.ftenv]
# bad = ["deepspeed==0.18.3"]
# good = ["deepspeed==0.18.4"]
# date = 2026-01-08
# ranks = 2
# fails-with = 'AssertionError: the gradient is 0.25 times'
# ///
import deepspeed
import torch

deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False  # spares compiling it

model = torch.nn.Linear(4, 1, bias=False)
optimizer = torch.optim.AdamW(model.parameters())
config = {"train_micro_batch_size_per_gpu": 1, "gradient_accumulation_steps": 4, "zero_optimization": {"stage": 1}}
engine, *_ = deepspeed.initialize(model=model, optimizer=optimizer, config=config)
for _ in range(4):
    loss = engine(torch.ones(1, 4)).sum() / 4
    engine.backward(loss, scale_wrt_gas=False)  # as Trainer calls it
    engine.step()

ratio = float(engine.get_global_grad_norm()) / 2  # four ones have a norm of 2
assert abs(ratio - 1) < 0.01, f"the gradient is {ratio:.2f} times what it should be"
