# /// script
# requires-python = "==3.11.*"
# dependencies = ["torch==2.16.0"]
#
# [tool.ftenv]
# bad = ["transformers==4.56.0"]
# good = ["transformers==4.56.1"]
# fails-with = "AssertionError: a token's output depends on the other tokens"
# ///
import torch
from transformers import Llama4TextConfig
from transformers.models.llama4.modeling_llama4 import Llama4TextMoe

torch.manual_seed(0)
layer = Llama4TextMoe(Llama4TextConfig(hidden_size=16, intermediate_size=16, num_local_experts=4))
for weight in layer.parameters():
    torch.nn.init.normal_(weight, std=0.3)
tokens = torch.randn(8, 16)
together = layer(tokens)[0]
one_by_one = torch.cat([layer(token)[0] for token in tokens.split(1)])
assert torch.allclose(together, one_by_one, atol=1e-4), "a token's output depends on the other tokens"
