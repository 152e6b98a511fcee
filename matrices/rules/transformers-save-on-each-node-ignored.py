# /// script
# requires-python = "==3.11.*"
# dependencies = ["torch==2.16.0", "accelerate==1.16.0"]
#
# [tool.ftenv]
# bad = ["transformers==5.15.0"]
# good = ["transformers==5.14.1"]
# date = 2026-12-31
# ranks = 2
# fails-with = 'checkpoint has no weights'
# ///
import os
from pathlib import Path

import torch
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments

# Each rank stands for a node with a disk of its own.
os.environ["LOCAL_RANK"] = "0"
os.environ["LOCAL_WORLD_SIZE"] = "1"
node = f"node-{os.environ['RANK']}"

config = LlamaConfig(vocab_size=32, hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2)
rows = [{"input_ids": [n, n + 1, n + 2], "labels": [n, n + 1, n + 2]} for n in range(16)]
arguments = TrainingArguments(
    node,
    max_steps=1,
    save_on_each_node=True,
    use_cpu=True,
    ddp_backend="gloo",
    report_to="none",
)
Trainer(LlamaForCausalLM(config), arguments, train_dataset=rows).train()
torch.distributed.barrier()
torch.distributed.destroy_process_group()

saved = [path.name for path in Path(node, "checkpoint-1").iterdir()]
assert "optimizer.pt" in saved, f"{node} saved no checkpoint"
assert "model.safetensors" in saved, f"{node}'s checkpoint has no weights"
