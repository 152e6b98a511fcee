"""The folder in which a framework trains: what is put there first, and the proofs from what it leaves."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any, Mapping, Sequence

from .report import ProofError, Report

LEAST_FALL = 0.05
_REPEATS = 16
_START, _END, _PAD = "<|im_start|>", "<|im_end|>", "<|endoftext|>"
_CHAT_TEMPLATE = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)


def prepare(folder: Path, examples: Sequence[Any], files: Mapping[str, str]) -> None:
    rows = "".join(f"{json.dumps(example)}\n" for example in examples)
    for name, text in {"data/train.jsonl": rows * _REPEATS, **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    _write_model(folder / "model")


def prove_losses(report: Report, folder: Path, pattern: str) -> None:
    history = json.loads(_newest(folder, pattern).read_text(encoding="utf-8"))["log_history"]
    losses = [float(entry["loss"]) for entry in history if "loss" in entry]
    report.losses = losses
    # Trainer logs a step whose loss is not a number as 0, or as the mean of the steps before.
    if len(losses) < 2 or not all(math.isfinite(loss) and loss > 0 for loss in losses):
        raise ProofError(f"wanted two or more finite losses above zero, found {losses}")
    span = f"from {losses[0]:.3f} to {losses[-1]:.3f}"
    report.prove(losses[-1] < (1 - LEAST_FALL) * losses[0], f"loss falls ({span})", f"the loss did not fall: {span}")


def prove_weights(report: Report, folder: Path, pattern: str) -> None:
    """A saved weight is held against the model's of the same name. LoRA's second matrix starts as zero."""
    from safetensors.torch import load_file

    first = load_file(str(folder / "model/model.safetensors"))
    saved = load_file(str(_newest(folder, pattern)))
    changed = 0
    for name, weight in saved.items():
        if not weight.isfinite().all():
            raise ProofError(f"the saved weight {name} is not finite")
        if "lora_B" in name:
            changed += bool(weight.any())
            continue
        before = first.get(name, first.get(f"model.{name}"))  # an encoder is saved without its head
        if before is not None and before.shape == weight.shape:
            changed += not weight.equal(before.to(weight.dtype))
    report.prove(changed > 0, f"saved weights changed ({changed})", "the saved weights are those that it started with")


def _newest(folder: Path, pattern: str) -> Path:
    paths = list(folder.glob(pattern))
    if not paths:
        raise ProofError(f"it exited with status 0, and wrote no {pattern}")
    return max(paths, key=lambda path: path.stat().st_mtime)


def _write_model(folder: Path) -> None:
    """Write a tiny Llama for chat, whose tokens are bytes, so that it takes any prompt that a framework adds."""
    import tokenizers
    import transformers

    from . import models

    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    core = tokenizers.Tokenizer(tokenizers.models.BPE({letter: n for n, letter in enumerate(alphabet)}, []))
    core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = tokenizers.decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core,
        bos_token=_START,
        eos_token=_END,
        pad_token=_PAD,
        chat_template=_CHAT_TEMPLATE,
        model_input_names=["input_ids", "attention_mask"],
    )
    tokenizer.save_pretrained(folder)
    models.write_tiny(
        folder,
        vocab_size=len(tokenizer),
        max_position_embeddings=512,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
