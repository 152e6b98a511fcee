"""Which of the payload's scenarios to run."""

from collections.abc import Collection, Sequence

from ftenv.core.errors import InputError, suggest
from ftenv.core.model import ModelFacts
from ftenv.core.secrets.text import excerpt
from ftenv.database.scenarios import SCENARIOS, is_model_scenario, model_scenario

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


def verifying_scenarios(features: Collection[str], models: Sequence[ModelFacts] = ()) -> tuple[str, ...]:
    """Return what a lock must pass to be called trained: what it promises, the searches for flaws, and its models."""
    return (*_in_running_order({*promised_scenarios(features), *_FLAW_FINDERS}), *_model_scenarios(models))


def chosen_scenarios(
    names: Sequence[str], features: Collection[str], models: Sequence[ModelFacts] = ()
) -> tuple[str, ...]:
    """Return what `ftenv smoke` runs: those named; else what verifies the features and what most runs use; else all.

    The lock's `models` are trained last, unless `names` leave them out.
    """
    for name in names:
        if name not in SCENARIOS and name != "all" and not is_model_scenario(name):
            known = [*SCENARIOS, "model:TYPE"]
            hint = suggest(name, known) or f" There are: {', '.join(known)}."
            raise InputError(f"there is no scenario {excerpt(name, 80)!r}.{hint}")

    of_models = [name for name in names if is_model_scenario(name)]
    if not names or "all" in names:
        of_models += _model_scenarios(models)
    return (*_fixed_scenarios(names, features), *dict.fromkeys(of_models))


def _fixed_scenarios(names: Collection[str], features: Collection[str]) -> tuple[str, ...]:
    if "all" in names:
        return tuple(SCENARIOS)
    if names:
        return _in_running_order({"devices", *names})
    if features:
        return _in_running_order({*verifying_scenarios(features), *_USED_BY_MOST_RUNS})
    return tuple(SCENARIOS)


def _model_scenarios(models: Sequence[ModelFacts]) -> tuple[str, ...]:
    """Return one scenario for each architecture."""
    names = []
    for model in models:
        name = model_scenario(model)
        if name is None:
            continue
        if not is_model_scenario(name):
            raise InputError(f"the lock's {excerpt(name, 80)!r} is not a model's type; run `ftenv lock` again")
        names.append(name)
    return tuple(dict.fromkeys(names))


def _in_running_order(names: Collection[str]) -> tuple[str, ...]:
    return tuple(name for name in SCENARIOS if name in names)
