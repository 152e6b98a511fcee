# /// script
# requires-python = "==3.11.*"
# dependencies = ["torch==2.5.1", "transformers==4.51.3"]
#
# [tool.ftenv]
# bad = ["peft==0.18.0"]
# good = ["peft==0.18.1"]
# date = 2026-01-15
# ///
from peft import LoraConfig, get_peft_model
from transformers import LlamaConfig, LlamaForCausalLM

config = LlamaConfig(vocab_size=32, hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2)
model = get_peft_model(LlamaForCausalLM(config), LoraConfig())
assert any("lora_A" in name for name, _ in model.named_parameters())
