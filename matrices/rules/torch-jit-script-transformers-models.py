# /// script
# requires-python = "==3.11.*"
# dependencies = ["torch==2.16.0"]
#
# [tool.ftenv]
# bad = ["transformers==5.22.2"]
# good = ["transformers==5.23.0"]
# date = 2026-12-31
# ///
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification

sizes = {"vocab_size": 32, "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
tokens = torch.tensor([[3, 4, 5]])
for model_type in ("deberta-v2", "deberta", "gpt_bigcode"):
    model = AutoModelForSequenceClassification.from_config(AutoConfig.for_model(model_type, **sizes))
    model(input_ids=tokens, labels=torch.tensor([1])).loss.backward()
