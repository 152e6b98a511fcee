"""Which of the payload's scenarios to run."""

from collections.abc import Collection

from ftenv.core.errors import InputError, suggest
from ftenv.core.secrets.text import excerpt
from ftenv.database.scenarios import SCENARIOS

PRELIMINARY = ("devices", "imports")
"""These train nothing, and nothing is worth running after one of them fails."""
BASIC = (*PRELIMINARY, "single", "ddp", "lora")
"""What runs when the caller names no scenarios."""
_USED_BY_MOST_RUNS = ("accumulation", "bf16", "resume")
_FLAW_FINDERS = ("accum-plain", "sft-eos")
_ZERO_STAGES = ("zero2", "zero3")


def promised_scenarios(features: Collection[str]) -> tuple[str, ...]:
    """Return what a lock must pass to become an image.

    `features` are the lock's own, and those that they imply.
    """
    used = set(features)
    if "deepspeed" in used and used.isdisjoint(_ZERO_STAGES):
        used.update(_ZERO_STAGES)

    names = {*BASIC, "sft"}
    for name, uses in SCENARIOS.items():
        if uses.features and used.issuperset(uses.features):
            names.add(name)
    return _in_running_order(names)


def verifying_scenarios(features: Collection[str]) -> tuple[str, ...]:
    """Return what a lock must pass to be called trained: what it promises, and the searches for silent flaws."""
    return _in_running_order({*promised_scenarios(features), *_FLAW_FINDERS})


def chosen_scenarios(names: Collection[str], features: Collection[str]) -> tuple[str, ...]:
    """Return what `ftenv smoke` runs: those named; else what verifies the features and what most runs use; else all."""
    for name in names:
        if name not in SCENARIOS and name != "all":
            hint = suggest(name, SCENARIOS) or f" There are: {', '.join(SCENARIOS)}."
            raise InputError(f"there is no scenario {excerpt(name, 80)!r}.{hint}")

    if "all" in names:
        return tuple(SCENARIOS)
    if names:
        return _in_running_order({"devices", *names})
    if features:
        return _in_running_order({*verifying_scenarios(features), *_USED_BY_MOST_RUNS})
    return tuple(SCENARIOS)


def _in_running_order(names: Collection[str]) -> tuple[str, ...]:
    return tuple(name for name in SCENARIOS if name in names)
