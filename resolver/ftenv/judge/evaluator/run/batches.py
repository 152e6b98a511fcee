"""A run's batch sizes against one another, and against the size of its dataset."""

from dataclasses import dataclass, replace

from ftenv.core.finding import Finding, NotChecked
from ftenv.core.place import Place
from ftenv.core.run.script import Script
from ftenv.core.run.setting import UNKNOWN, Call, Setting
from ftenv.judge.batches import DeepSpeedBatch, GenerationBatch
from ftenv.judge.evaluator.run.scene import Scene
from ftenv.judge.evaluator.subject import Results

_MICRO_BATCH = "train_micro_batch_size_per_gpu"
_ACCUMULATION = "gradient_accumulation_steps"
_DEFAULT_BATCH = 8
_DEFAULT_GENERATIONS = 8
_UNKNOWN_WORLD = "the number of processes is not known; give an accelerate config, or --gpu and --gpus"


def _trainer_batch(scene: Scene) -> Setting:
    return scene.run.arguments.get("per_device_train_batch_size", _DEFAULT_BATCH)


def check_deepspeed_batch(scene: Scene) -> Results:
    """Check that DeepSpeed's train_batch_size multiplies out. Trainer supplies a factor that the config lacks."""
    config = scene.run.deepspeed
    if config is None:
        return
    total = config.get("train_batch_size")
    if not total.count:
        return

    micro = config.get(_MICRO_BATCH)
    if not micro.count:
        micro = _trainer_batch(scene)
    steps = config.get(_ACCUMULATION)
    if not steps.count:
        steps = scene.run.arguments.get(_ACCUMULATION, 1)
    settings = [setting for setting in (total, micro, steps) if setting.count]
    factors = f"{micro.count or '?'} x {steps.count or '?'}"

    batch = DeepSpeedBatch(total.count, micro=micro.count or None, steps=steps.count or None, processes=None)
    if not batch.fits:
        yield scene.finding("run-batch-arithmetic/any-processes", settings, total=batch.total, factors=factors)
        return
    if not scene.world.count:
        yield NotChecked(f"train_batch_size at {total.place}", _UNKNOWN_WORLD)
        return

    batch = replace(batch, processes=scene.world.count)
    if not batch.fits:
        check = "run-batch-arithmetic/not-the-product" if batch.is_complete else "run-batch-arithmetic/not-a-multiple"
        yield scene.finding(
            check,
            [*settings, scene.world],
            total=batch.total,
            factors=factors,
            processes=batch.processes,
            product=batch.product,
        )


def check_generations(scene: Scene) -> Results:
    """Check that GRPO's generation batch is a multiple of num_generations."""
    arguments = scene.run.arguments
    if not isinstance(arguments, Call) or arguments.last != "GRPOConfig":
        return
    if not scene.within("generation-batch-holds-whole-groups"):
        return

    generations = arguments.get("num_generations", _DEFAULT_GENERATIONS)
    factors = _generation_batch_factors(scene)
    counts = tuple(factor.count for factor in factors if factor.count)
    if not generations.count or len(counts) < len(factors):
        return
    batch = GenerationBatch(counts, generations.count)
    if not batch.fits:
        settings = [generations, *factors]
        yield scene.finding("run-generations-indivisible", settings, size=batch.size, generations=batch.generations)


def _generation_batch_factors(scene: Scene) -> list[Setting]:
    arguments = scene.run.arguments
    stated = arguments.get("generation_batch_size")
    if not stated.is_off:
        return [stated]
    processes = scene.world
    if scene.run.kind == "no":
        processes = replace(processes, value=1)
    steps = arguments.first("steps_per_generation", _ACCUMULATION, default=1)
    return [_trainer_batch(scene), processes, steps]


@dataclass(frozen=True)
class _Loader:
    batch: Setting
    drop_last: Setting
    shared: bool = True
    """Whether the ranks divide the rows between them."""
    padded: bool = False
    """Whether the rows are first padded to an equal share, as DistributedSampler does."""

    def fewest_rows(self, batch: int, ranks: int) -> int:
        """Return how many rows it takes to give each rank one whole batch."""
        if self.padded:
            return ranks * (batch - 1) + 1
        return ranks * batch


def check_rows(scene: Scene) -> Results:
    """Check that the dataset gives every rank a batch, where incomplete ones are dropped."""
    rows = scene.run.rows
    if rows is None:
        return
    if rows == 0:
        in_no_file = Setting(0, Place("", 0))
        yield scene.finding("run-no-batches/empty", [in_no_file])
        return
    loaders = _loaders(scene)
    if not loaders:
        yield NotChecked("--dataset-rows", "no batch size was found; give the script, or a DeepSpeed config")
    for loader in loaders:
        if not loader.drop_last.is_off:
            yield from _check_loader(loader, rows, scene)


def _check_loader(loader: _Loader, rows: int, scene: Scene) -> Results:
    subject = f"--dataset-rows against {loader.batch.place}"
    batch = loader.batch.count
    if not batch:
        yield NotChecked(subject, "the batch size is not known")
        return

    ranks = 1
    if loader.shared and scene.world.count:
        ranks = scene.world.count
    if rows < loader.fewest_rows(batch, ranks):
        yield _no_batches(loader, scene, rows=rows, batch=batch, ranks=ranks)
    elif loader.shared and not scene.world.count:
        yield NotChecked(subject, _UNKNOWN_WORLD)


def _no_batches(loader: _Loader, scene: Scene, *, rows: int, batch: int, ranks: int) -> Finding:
    settings = [loader.batch, loader.drop_last.given(loader.drop_last.is_on)]
    # Fewer rows than one batch are too few for any number of ranks.
    if rows >= batch:
        settings.append(scene.world)
    check = "run-no-batches/several-ranks" if ranks > 1 else "run-no-batches/one-rank"
    fewest = loader.fewest_rows(batch, ranks)
    return scene.finding(check, settings, rows=rows, batch=batch, ranks=ranks, fewest=fewest)


def _loaders(scene: Scene) -> list[_Loader]:
    """Return Trainer's loader; or else the script's own; or else the one that DeepSpeed's config implies."""
    run = scene.run
    micro = None
    if run.deepspeed and run.deepspeed.get(_MICRO_BATCH).count:
        micro = run.deepspeed.get(_MICRO_BATCH)

    if run.script.trainer:
        batch = _trainer_batch(scene)
        if micro and not batch.count:
            batch = micro
        return [_Loader(batch, drop_last=run.arguments.get("dataloader_drop_last", False))]
    if run.script.loaders:
        return [_data_loader(call, run.script) for call in run.script.loaders]
    if micro:
        return [_Loader(micro, drop_last=replace(micro, value=UNKNOWN), padded=True)]
    return []


def _data_loader(call: Call, script: Script) -> _Loader:
    is_for_training = len(script.loaders) == 1 or "train" in call.wording
    batch = call.argument(1, "batch_size", 1).given(is_for_training)
    drop_last = call.get("drop_last", False)
    sampler = call.get("sampler").value

    is_plain_sampler = isinstance(sampler, Call) and sampler.last in ("RandomSampler", "SequentialSampler")
    if sampler is None or is_plain_sampler:
        return _Loader(batch, drop_last, shared=bool(script.named("Accelerator")))
    if isinstance(sampler, Call) and sampler.last == "DistributedSampler":
        return _Loader(batch, drop_last, padded=not sampler.get("drop_last").is_on)
    return _Loader(batch.given(False), drop_last, padded=True)
