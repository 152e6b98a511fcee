"""Each assertion of the payload is tripped by a fault in planted.py. They share one launch."""

import json
import re
from pathlib import Path

import pytest

from support.smoke import drive

pytestmark = pytest.mark.slow
MESSAGES = {
    "devices/back end": r"wanted back end and ranks \('gloo', 2\), found \('mpi', 2\)",
    "devices/product": r"rank 0 \(.*, cpu\) computed a matrix product with 65536 wrong",
    "devices/all-reduce": "an all-reduce over all ranks, as rank 0 .* wrong element",
    "single/devices": r"wanted 1 device\(s\), found 2",
    "ddp/device kind": "wanted training on cpu, found it on .*meta",
    "ddp/wrapper": "wanted DistributedDataParallel, found LlamaForCausalLM",
    "ddp/drift": "the weights of ranks 0 and 1 differ",
    "ddp/infinite loss": "wanted 8 finite losses",
    "ddp/infinite weights": "the weights are not finite",
    "ddp/no learning": "the loss did not fall",
    "ddp/same rows": "wanted each of 32 rows trained once, found 32 trained and 16 left out",
    "ddp/summed gradients": "training does not match one process",
    "ddp/logged loss": "training does not match one process.* differ by 0.00% of the update",
    "ddp/saved weights": "the saved model reloads to other logits",
    "accumulation/undivided": "training does not match one large batch:",
    "accumulation/mean of means": "training does not match one large batch of uneven rows",
    "accum-plain/undivided": "with a model that takes no loss keywords, training does not match one large batch:",
    "bf16/no autocast": "wanted computing in torch.bfloat16, found torch.float32",
    "resume/from the start": "wanted 3 steps after the checkpoint, found 8",
    "resume/other rows": "the resumed run trains on other rows",
    "resume/lost optimizer": "training does not match an unbroken run",
    "lora/base trains": "wanted only adapters to train",
    "qlora/not quantized": "wanted 4 bits a weight, found 32",
    "qlora/bad kernel": r"NF4 changes a weight by 5\d%",
    "sft/drift": "the weights of ranks 0 and 1 differ",
    "sft/summed gradients": "training does not match one process",
    "sft-eos/masked as padding": "when the end-of-sequence token also pads, it is a label in 0 of 3 examples",
    "sft-eos/padding trained": "14 of 14 padding tokens are labels",
    "flash-attn/never called": "the model never called FlashAttention",
    "fsdp1/wrapper": "wanted FullyShardedDataParallel, found DistributedDataParallel",
    "fsdp1/whole weights": "wanted 2 shards, found 100% of the whole on each rank",
    "fsdp2/wrapper": "wanted FSDPModule, found DistributedDataParallel",
    "zero2/stage": "wanted ZeRO stage 2, found 1",
    "zero3/no zero.Init": "wanted the model loaded under zero.Init",
    "zero3/head not resized": r"after resize_token_embeddings, wanted \(48, 64\), .* lm_head \(40, 64\)",
}


@pytest.fixture(scope="module")
def found(project):
    out = drive(project, Path(__file__).with_name("planted.py").read_text())
    return json.loads((out / "found.json").read_text())


@pytest.mark.parametrize("fault", MESSAGES)
def test_a_planted_fault_trips_its_proof(found, fault):
    assert re.match(MESSAGES[fault], found[fault]), found[fault]
