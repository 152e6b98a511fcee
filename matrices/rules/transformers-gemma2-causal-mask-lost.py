# /// script
# requires-python = "==3.11.*"
# dependencies = ["torch==2.16.0"]
#
# [tool.ftenv]
# bad = ["transformers==4.42.1"]
# good = ["transformers==4.42.2"]
# fails-with = "AssertionError: the first position sees the last token"
# ///
import torch
from transformers import Gemma2Config, Gemma2ForCausalLM

torch.manual_seed(0)
config = Gemma2Config(
    vocab_size=32,
    hidden_size=16,
    intermediate_size=16,
    num_hidden_layers=2,
    num_attention_heads=2,
    num_key_value_heads=2,
    head_dim=8,
)
model = Gemma2ForCausalLM(config)
one = model(torch.tensor([[3, 4, 5, 6]]), use_cache=False).logits
other = model(torch.tensor([[3, 4, 5, 7]]), use_cache=False).logits
assert torch.allclose(one[0, 0], other[0, 0], atol=1e-6), "the first position sees the last token"
