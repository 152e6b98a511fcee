# /// script
# requires-python = "==3.11.*"
# dependencies = ["torch==2.16.0"]
#
# [tool.ftenv]
# bad = ["transformers==4.48.3"]
# good = ["transformers==4.48.2"]
# fails-with = "AssertionError: the loss is not that of the next token"
# ///
import torch
from transformers import GitConfig, GitForCausalLM

torch.manual_seed(0)
sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
config = GitConfig(vision_config={**sizes, "image_size": 16, "patch_size": 8}, vocab_size=128, **sizes)
model = GitForCausalLM(config).eval()
text = torch.randint(1, 128, (1, 8))
output = model(text, pixel_values=torch.randn(1, 3, 16, 16), labels=text)
expected = torch.nn.functional.cross_entropy(output.logits[0, -8:-1], text[0, 1:])
assert torch.allclose(output.loss, expected), "the loss is not that of the next token"
