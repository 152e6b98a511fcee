"""The payload's scenarios, and which of them to run."""

from collections.abc import Collection

from ftenv.core.errors import InputError, suggest
from ftenv.core.secrets.text import excerpt

# In running order, each with the features that it uses.
SCENARIOS = {
    "devices": (),
    "imports": (),
    "single": (),
    "dataparallel": ("dataparallel",),
    "ddp": ("ddp",),
    "accumulation": ("grad-accum",),
    "bf16": ("bf16",),
    "fp16": ("fp16",),
    "resume": ("resume",),
    "lora": ("lora",),
    "qlora": ("qlora",),
    "sft": (),
    "flash-attn": ("flash-attn",),
    "fsdp1": ("fsdp",),
    "fsdp2": ("fsdp2",),
    "fsdp-qlora": ("fsdp", "qlora"),
    "zero2": ("zero2",),
    "zero3": ("zero3",),
}
PRELIMINARY = ("devices", "imports")
"""They train nothing, and nothing is worth running after one fails."""
BASIC = (*PRELIMINARY, "single", "ddp", "lora")
_USUAL = ("accumulation", "bf16", "resume")


def promised_scenarios(features: Collection[str]) -> tuple[str, ...]:
    """What a lock with these features, and those that they imply, must pass to be verified or to become an image."""
    used = set(features)
    if "deepspeed" in used and not used & {"zero2", "zero3"}:
        used |= {"zero2", "zero3"}
    return _in_order({*BASIC, "sft", *(name for name, uses in SCENARIOS.items() if uses and used.issuperset(uses))})


def chosen_scenarios(names: Collection[str], features: Collection[str]) -> tuple[str, ...]:
    """What `ftenv smoke` runs: those named; else what the features promise and most runs use; else all."""
    for name in names:
        if name not in SCENARIOS and name != "all":
            hint = suggest(name, SCENARIOS) or f" There are: {', '.join(SCENARIOS)}."
            raise InputError(f"there is no scenario {excerpt(name, 80)!r}.{hint}")
    if "all" in names or not (names or features):
        return tuple(SCENARIOS)
    return _in_order({"devices", *(names or (*promised_scenarios(features), *_USUAL))})


def _in_order(names: Collection[str]) -> tuple[str, ...]:
    return tuple(name for name in SCENARIOS if name in names)
