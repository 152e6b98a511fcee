"""The smoke train's scenarios, by the names that stacks record, and what each one uses."""

from typing import NamedTuple

from ftenv.database.rules import Features


class Uses(NamedTuple):
    features: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    """Those that it needs besides torch, transformers, accelerate and the packages of its features."""


SCENARIOS = {
    "devices": Uses(),
    "imports": Uses(),
    "single": Uses(),
    "dataparallel": Uses(features=("dataparallel",)),
    "ddp": Uses(features=("ddp",)),
    "accumulation": Uses(features=("grad-accum",)),
    "accum-plain": Uses(features=("grad-accum",)),
    "bf16": Uses(features=("bf16",)),
    "fp16": Uses(features=("fp16",)),
    "resume": Uses(features=("resume",)),
    "lora": Uses(features=("lora",)),
    "qlora": Uses(features=("qlora",)),
    "sft": Uses(packages=("trl",)),
    "sft-eos": Uses(packages=("trl",)),
    "flash-attn": Uses(features=("flash-attn",)),
    "fsdp1": Uses(features=("fsdp",)),
    "fsdp2": Uses(features=("fsdp2",)),
    "fsdp-qlora": Uses(features=("fsdp", "qlora")),
    "zero2": Uses(features=("zero2",)),
    "zero3": Uses(features=("zero3",)),
}
"""In running order."""


def scenario_packages(name: str, features: Features) -> frozenset[str]:
    """Return the packages without which the scenario does not apply. None is known for an unknown scenario."""
    uses = SCENARIOS.get(name, Uses())
    packages = set(uses.packages)
    # An older database may lack a feature.
    known = [feature for feature in uses.features if feature in features.features]
    for feature in features.expand(known):
        packages.update(features.features[feature].packages)
    return frozenset(packages)
