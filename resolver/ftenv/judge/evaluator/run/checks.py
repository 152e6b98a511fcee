"""A run's settings against one another and against the machine. What versions alone decide is left to the rules."""

from ftenv.core.run.plan import RunPlan
from ftenv.judge.evaluator.run.batches import check_deepspeed_batch, check_generations, check_rows
from ftenv.judge.evaluator.run.machine import check_capability, check_dataparallel, check_packages, check_processes
from ftenv.judge.evaluator.run.scene import Scene
from ftenv.judge.evaluator.run.sharding import check_deepspeed, check_fsdp, check_zero3
from ftenv.judge.evaluator.run.training import (
    check_default_device,
    check_device_map,
    check_precision,
    check_trainer,
    check_weights,
)
from ftenv.judge.evaluator.subject import Results, Subject

_CHECKS = (
    check_processes,
    check_packages,
    check_capability,
    check_precision,
    check_deepspeed,
    check_deepspeed_batch,
    check_zero3,
    check_fsdp,
    check_device_map,
    check_default_device,
    check_weights,
    check_trainer,
    check_generations,
    check_rows,
    check_dataparallel,
)


def check_run(plan: RunPlan, subject: Subject) -> Results:
    scene = Scene(plan.run, plan.signs, subject)
    yield from plan.unread
    for check in _CHECKS:
        yield from check(scene)
