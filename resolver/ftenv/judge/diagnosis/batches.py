"""Batch sizes that do not multiply out."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ftenv.core.finding import Finding, derived
from ftenv.judge.batches import DeepSpeedBatch, GenerationBatch
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis

_NUMBER = r"[1-9]\d{0,8}"
_DEEPSPEED = (
    r"gradient_acc_step \* world_size:? ?"
    rf"(?P<total>{_NUMBER}) ?!= ?(?P<micro>{_NUMBER}) \* (?P<steps>{_NUMBER}) \* (?P<processes>{_NUMBER})"
)
_GENERATIONS = (
    rf"(?P<kind>train|eval|generation)[ _]batch[ _]size \((?P<factors>{_NUMBER}(?: [x*] {_NUMBER}){{0,2}})\) "
    r"must be (?:evenly )?divisible by (?:num_generations|the number of generations)[\w ]{0,30} "
    rf"\((?P<generations>{_NUMBER})\)"
)
_MOST_GENERATIONS_SUGGESTED = 64


def batch_arithmetic(case: Case) -> Iterator[Hypothesis]:
    """Yield the cause, with numbers that would work, if DeepSpeed or trl refused the batch sizes."""
    if hit := case.find(_DEEPSPEED):
        yield Hypothesis(_deepspeed_finding(hit.match), "certain", Basis.COMPUTED, hit.line)
    if hit := case.find(_GENERATIONS):
        yield Hypothesis(_generations_finding(hit.match), "certain", Basis.COMPUTED, hit.line)


def _deepspeed_finding(match: re.Match[str]) -> Finding:
    batch = DeepSpeedBatch(
        total=int(match["total"]),
        micro=int(match["micro"]),
        steps=int(match["steps"]),
        processes=int(match["processes"]),
    )
    cause = (
        "DeepSpeed requires train_batch_size = micro batch x gradient accumulation steps x world size, and "
        f"{batch.micro} x {batch.steps} x {batch.processes} is {batch.product}."
    )
    fixes = [f'Set train_batch_size to {batch.product}, or to "auto" under Trainer or accelerate']

    fitting_steps = replace(batch, steps=None).missing_factor
    if fitting_steps:
        fixes.append(f"keep {batch.total} with gradient_accumulation_steps = {fitting_steps}")

    fitting_processes = replace(batch, processes=None).missing_factor
    if fitting_processes:
        cause += f" The configuration is right for {fitting_processes} process(es),"
        cause += f" and DeepSpeed saw {batch.processes}."
        fixes.append(f"launch {fitting_processes} process(es) with deepspeed, torchrun or accelerate launch")

    if batch.processes == 1:
        cause += " The world size is also 1 when the model is loaded before torch.distributed is initialised."
    return Finding(
        id="deepspeed-batch-size-mismatch",
        severity="error",
        category="config",
        title=f"train_batch_size is {batch.total}, but the run's batch size is {batch.product}",
        cause=cause,
        fix="; or ".join(fixes) + ".",
        packages=("deepspeed",),
        evidence=(derived("deepspeed 0.20.3 sdist, deepspeed/runtime/config.py"),),
    )


def _generations_finding(match: re.Match[str]) -> Finding:
    kind = match["kind"]
    factors = tuple(int(factor) for factor in re.findall(r"\d+", match["factors"]))
    batch = GenerationBatch(factors, generations=int(match["generations"]))

    setting = "per_device_eval_batch_size" if kind == "eval" else "per_device_train_batch_size"
    fix = f"Raise {setting} or the number of processes until the batch is {batch.fitting_size}"
    if kind == "generation":
        fix += " (gradient_accumulation_steps counts too)"
    divisors = batch.fitting_generations(_MOST_GENERATIONS_SUGGESTED)
    if divisors:
        fix += "; or set num_generations to " + " or ".join(map(str, divisors))

    return Finding(
        id="trl-generations-do-not-divide-batch",
        severity="error",
        category="config",
        title=f"The {kind} batch size, {batch.size}, is not divisible by num_generations, {batch.generations}",
        cause=(
            f"All {batch.generations} completions of a prompt must fall in one batch, counted over all processes, "
            "so the batch must be a multiple of num_generations."
        ),
        fix=f"{fix}.",
        packages=("trl",),
        evidence=(derived("trl 0.19.1 and 1.20.0 wheels, trl/trainer/grpo_config.py and grpo_trainer.py"),),
    )
