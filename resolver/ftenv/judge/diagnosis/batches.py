"""Batch sizes that do not multiply out."""

import math
import re
from collections.abc import Iterator

from ftenv.core.finding import Finding, derived
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis

_N = r"([1-9]\d{0,8})"
_DEEPSPEED = rf"gradient_acc_step \* world_size:? ?{_N} ?!= ?{_N} \* {_N} \* {_N}"
_GENERATIONS = (
    r"(train|eval|generation)[ _]batch[ _]size \(([1-9]\d{0,8}(?: [x*] [1-9]\d{0,8}){0,2})\) must be "
    rf"(?:evenly )?divisible by (?:num_generations|the number of generations)[\w ]{{0,30}} \({_N}\)"
)


def batch_arithmetic(case: Case) -> Iterator[Hypothesis]:
    if hit := case.find(_DEEPSPEED):
        yield Hypothesis(_deepspeed(*map(int, hit.match.groups())), "certain", Basis.COMPUTED, hit.line)
    if hit := case.find(_GENERATIONS):
        kind, factors, generations = hit.match.groups()
        size = math.prod(map(int, re.findall(r"\d+", factors)))
        yield Hypothesis(_generations(kind, size, int(generations)), "certain", Basis.COMPUTED, hit.line)


def _deepspeed(total: int, micro: int, steps: int, ranks: int) -> Finding:
    product = micro * steps * ranks
    cause = (
        f"DeepSpeed requires train_batch_size = micro batch x gradient accumulation steps x world size, and "
        f"{micro} x {steps} x {ranks} is {product}."
    )
    ways = [f'Set train_batch_size to {product}, or to "auto" under Trainer or accelerate']
    if total % (micro * ranks) == 0:
        ways.append(f"keep {total} with gradient_accumulation_steps = {total // (micro * ranks)}")
    if total % (micro * steps) == 0:
        wanted = total // (micro * steps)
        cause += f" The configuration is right for {wanted} process(es), and DeepSpeed saw {ranks}."
        ways.append(f"launch {wanted} process(es) with deepspeed, torchrun or accelerate launch")
    if ranks == 1:
        cause += " The world size is also 1 when the model is loaded before torch.distributed is initialised."
    return Finding(
        "deepspeed-batch-size-mismatch",
        "error",
        "config",
        f"train_batch_size is {total}, but the run's batch size is {product}",
        cause,
        f"{'; or '.join(ways)}.",
        ("deepspeed",),
        (derived("deepspeed 0.20.3 sdist, deepspeed/runtime/config.py"),),
    )


def _generations(kind: str, size: int, generations: int) -> Finding:
    divisors = [str(each) for each in range(2, min(size, 64) + 1) if size % each == 0]
    setting = "per_device_eval_batch_size" if kind == "eval" else "per_device_train_batch_size"
    fix = f"Raise {setting} or the number of processes until the batch is {math.lcm(size, generations)}"
    fix += " (gradient_accumulation_steps counts too)" * (kind == "generation")
    return Finding(
        "trl-generations-do-not-divide-batch",
        "error",
        "config",
        f"The {kind} batch size, {size}, is not divisible by num_generations, {generations}",
        f"All {generations} completions of a prompt must fall in one batch, counted over all processes, so the batch "
        "must be a multiple of num_generations.",
        f"{fix}; or set num_generations to {' or '.join(divisors)}." if divisors else f"{fix}.",
        ("trl",),
        (derived("trl 0.19.1 and 1.20.0 wheels, trl/trainer/grpo_config.py and grpo_trainer.py"),),
    )
