"""The smoke train's scenarios, by the names that stacks record, and what each one uses."""

import re
from typing import NamedTuple

from ftenv.core.model import ModelFacts
from ftenv.database.rules import Features

IN_EVERY_SCENARIO = ("torch", "transformers", "accelerate")
"""The packages without which the smoke train cannot run."""


class ScenarioUses(NamedTuple):
    features: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    """Those that it needs besides `IN_EVERY_SCENARIO` and the packages of its features."""


SCENARIOS = {
    "devices": ScenarioUses(),
    "imports": ScenarioUses(),
    "single": ScenarioUses(),
    "dataparallel": ScenarioUses(features=("dataparallel",)),
    "ddp": ScenarioUses(features=("ddp",)),
    "accumulation": ScenarioUses(features=("grad-accum",)),
    "accum-plain": ScenarioUses(features=("grad-accum",)),
    "bf16": ScenarioUses(features=("bf16",)),
    "fp16": ScenarioUses(features=("fp16",)),
    "resume": ScenarioUses(features=("resume",)),
    "lora": ScenarioUses(features=("lora",)),
    "qlora": ScenarioUses(features=("qlora",)),
    "sft": ScenarioUses(packages=("trl",)),
    "sft-eos": ScenarioUses(packages=("trl",)),
    "flash-attn": ScenarioUses(features=("flash-attn",)),
    "fsdp1": ScenarioUses(features=("fsdp",)),
    "fsdp2": ScenarioUses(features=("fsdp2",)),
    "fsdp-qlora": ScenarioUses(features=("fsdp", "qlora")),
    "zero2": ScenarioUses(features=("zero2",)),
    "zero3": ScenarioUses(features=("zero3",)),
}
"""In running order. The scenarios of frameworks, and then those of models, come after these."""

_FRAMEWORK_PREFIX = "framework:"
_MODEL_SCENARIO = re.compile(r"(?:remote-)?model:\w[\w.-]{0,63}(?:\+\w[\w.-]{0,63})?", re.ASCII)


def model_scenario(model: ModelFacts) -> str | None:
    """Return the scenario that trains a shrunken model of this architecture, if anything is known of it.

    Its name holds all that the ranks need to know, as in model:qwen3, remote-model:phi3 and model:llava+qwen2.
    """
    if model.model_type is None and not model.has_remote_code:
        return None
    kind = "remote-model" if model.has_remote_code else "model"
    name = f"{kind}:{model.model_type or 'unnamed'}"
    if model.text_type:
        name += f"+{model.text_type}"
    return name


def is_model_scenario(name: str) -> bool:
    return _MODEL_SCENARIO.fullmatch(name) is not None


def framework_scenario(package: str) -> str:
    return f"{_FRAMEWORK_PREFIX}{package}"


def framework_of(name: str) -> str | None:
    """Return the package whose own entry point the scenario runs, if it is a framework's."""
    return name.removeprefix(_FRAMEWORK_PREFIX) if name.startswith(_FRAMEWORK_PREFIX) else None


def is_particular(name: str) -> bool:
    """Return whether the scenario is that of one model or one framework. No other scenario speaks for those."""
    return is_model_scenario(name) or framework_of(name) is not None


def scenario_uses(name: str) -> ScenarioUses:
    """A model's scenario uses nothing more than any other, and nothing is known of an unknown one."""
    if framework := framework_of(name):
        return ScenarioUses(packages=(framework,))
    return SCENARIOS.get(name, ScenarioUses())


def scenario_packages(name: str, features: Features) -> frozenset[str]:
    """Return the packages without which the scenario does not apply. None is known for an unknown scenario."""
    uses = scenario_uses(name)
    packages = set(uses.packages)
    # An older database may lack a feature.
    known = [feature for feature in uses.features if feature in features.features]
    for feature in features.expand(known):
        packages.update(features.features[feature].packages)
    return frozenset(packages)
