# /// script
# requires-python = "==3.11.*"
# dependencies = ["torch==2.2.2", "numpy<2", "transformers==4.49.0"]
#
# [tool.ftenv]
# bad = ["accelerate==1.5.1"]
# good = ["accelerate==1.5.2"]
# date = 2025-03-20
# ///
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments

config = LlamaConfig(vocab_size=32, hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2)
rows = [{"input_ids": [n, n + 1, n + 2], "labels": [n, n + 1, n + 2]} for n in range(16)]
arguments = TrainingArguments("out", max_steps=2, use_cpu=True, report_to="none")
assert Trainer(LlamaForCausalLM(config), arguments, train_dataset=rows).train().global_step == 2
