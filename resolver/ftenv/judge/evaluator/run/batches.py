"""Batch arithmetic."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod

from ftenv.core.finding import NotChecked
from ftenv.core.run.script import Script
from ftenv.core.run.setting import UNKNOWN, Call, Place, Setting
from ftenv.judge.evaluator.run.problems import found
from ftenv.judge.evaluator.run.scene import Results, Scene

_MICRO, _STEPS = "train_micro_batch_size_per_gpu", "gradient_accumulation_steps"
_UNKNOWN_WORLD = "the number of processes is not known; give an accelerate config, or --gpu and --gpus"


def check_deepspeed_batch(scene: Scene) -> Results:
    """DeepSpeed derives a factor that is left out, so the others need only divide the total."""
    config, arguments, world = scene.run.deepspeed, scene.run.arguments, scene.world
    total = config.get("train_batch_size") if config else None
    if config is None or total is None or not total.count:
        return
    own = {_MICRO: arguments.get("per_device_train_batch_size", 8), _STEPS: arguments.get(_STEPS, 1)}
    factors = [config.get(name) if config.get(name).count else fallback for name, fallback in own.items()]
    known = [factor for factor in factors if factor.count]
    per_process = prod(factor.count or 1 for factor in known)
    spelled = " x ".join(str(factor.count or "?") for factor in factors)
    fix = "Remove train_batch_size, which DeepSpeed then derives"
    if total.count % per_process:
        title = f"train_batch_size {total.count} is not {spelled} x any number of processes"
        yield found("run-batch-arithmetic", title, f"{fix}.", total, *known)
    elif not world.count:
        yield NotChecked(f"train_batch_size at {total.place}", _UNKNOWN_WORLD)
    else:
        product, whole = per_process * world.count, len(known) == len(factors)
        if total.count != product if whole else total.count % product:
            title = f"train_batch_size {total.count} is not {spelled} x {world.count} process(es)"
            fix += f", or set it to {'' if whole else 'a multiple of '}{product}."
            yield found("run-batch-arithmetic", title, fix, total, *known, world)


def check_generations(scene: Scene) -> Results:
    arguments, world = scene.run.arguments, scene.world
    if not isinstance(arguments, Call) or arguments.last != "GRPOConfig" or not scene.has("trl", ">=0.20"):
        return
    group, batch = arguments.get("num_generations", 8), arguments.get("generation_batch_size")
    steps = arguments.first("steps_per_generation", _STEPS, default=1)
    processes = world if scene.run.kind != "no" else replace(world, value=1)
    parts = [arguments.get("per_device_train_batch_size", 8), processes, steps] if batch.is_off else [batch]
    size = prod(part.count or 0 for part in parts)
    if group.count and size % group.count:
        title = f"a generation batch of {size} is not divisible by num_generations {group.count}"
        fix = f"Set num_generations to a divisor of {size}, or change the batch size or the accumulation."
        yield found("run-generations-indivisible", title, fix, group, *parts)


@dataclass(frozen=True)
class _Loader:
    batch: Setting
    drop_last: Setting
    shared: bool = True
    """Whether the ranks divide the rows between them."""
    padded: bool = False
    """Whether the rows are first padded to an equal share, as DistributedSampler does."""

    def fewest_rows(self, batch: int, world: int) -> int:
        ranks = world if self.shared else 1
        return ranks * (batch - 1) + 1 if self.padded else ranks * batch


def check_rows(scene: Scene) -> Results:
    rows, world, loaders = scene.run.rows, scene.world, list(_loaders(scene))
    if rows == 0:
        yield found("run-no-batches", "the dataset has no rows", "Check its filters.", Setting(0, Place("", 0)))
    if not rows:
        return
    if not loaders:
        yield NotChecked("--dataset-rows", "no batch size was found; give the script, or a DeepSpeed config")
    for loader in loaders:
        batch, subject = loader.batch.count, f"--dataset-rows against {loader.batch.place}"
        if loader.drop_last.is_off:
            continue
        if not batch:
            yield NotChecked(subject, "the batch size is not known")
        elif rows < (fewest := loader.fewest_rows(batch, world.count or 1)):
            ranks = (world.count or 1) if loader.shared else 1
            title = f"{rows} rows leave no batch of {batch}" + (f" for each of {ranks} ranks" if ranks > 1 else "")
            fix = f"Provide at least {fewest} rows after packing, or lower the batch size or the number of GPUs."
            # Fewer rows than one batch are too few for any number of ranks.
            grounds = [world] if rows >= batch else []
            yield found(
                "run-no-batches", title, fix, loader.batch, loader.drop_last.given(loader.drop_last.is_on), *grounds
            )
        elif loader.shared and not world.count:
            yield NotChecked(subject, _UNKNOWN_WORLD)


def _loaders(scene: Scene) -> Iterator[_Loader]:
    run, arguments = scene.run, scene.run.arguments
    micro = run.deepspeed.get(_MICRO) if run.deepspeed else None
    if run.script.trainer:
        batch = arguments.get("per_device_train_batch_size", 8)
        stated = micro if micro and micro.count and not batch.count else batch
        yield _Loader(stated, arguments.get("dataloader_drop_last", False))
    elif run.script.loaders:
        yield from (_data_loader(call, run.script) for call in run.script.loaders)
    elif micro and micro.count:
        yield _Loader(micro, replace(micro, value=UNKNOWN), padded=True)


def _data_loader(call: Call, script: Script) -> _Loader:
    batch = call.argument(1, "batch_size", 1).given(len(script.loaders) == 1 or "train" in call.wording)
    sampler, drop_last = call.get("sampler").value, call.get("drop_last", False)
    if sampler is None or (isinstance(sampler, Call) and sampler.last in ("RandomSampler", "SequentialSampler")):
        return _Loader(batch, drop_last, shared=bool(script.named("Accelerator")))
    if isinstance(sampler, Call) and sampler.last == "DistributedSampler":
        return _Loader(batch, drop_last, padded=not sampler.get("drop_last").is_on)
    return _Loader(batch.given(False), drop_last, padded=True)
