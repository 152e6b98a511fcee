"""How the script loads its model and sets up Trainer."""

from ftenv.core.finding import NotChecked
from ftenv.core.run.run import SPREADING, Run
from ftenv.core.run.setting import Call, Setting
from ftenv.judge.evaluator.run.scene import Scene
from ftenv.judge.evaluator.subject import Results

_NO_MAX_STEPS = -1


def check_device_map(scene: Scene) -> Results:
    """Check that a distributed run does not spread one copy of the model over all GPUs."""
    run = scene.run
    if run.distributed is None or "ACCELERATE_BYPASS_DEVICE_MAP" in run.script.environ:
        return
    if scene.gpus_are_counted and scene.gpus is not None and len(scene.gpus) < 2:
        return

    has_several_gpus = len(scene.gpus or ()) > 1
    has_several_processes = scene.world.sure and (scene.world.count or 0) > 1
    trains = bool(run.script.trainer or run.script.named("prepare", "DistributedDataParallel"))
    is_sure = trains and (has_several_gpus or has_several_processes)
    is_sharded = run.deepspeed or run.fsdp
    check = "run-device-map-distributed/sharded" if is_sharded else "run-device-map-distributed/replicated"

    for model in run.script.models:
        # max_memory may leave it one GPU, and ZeRO-3 refuses sooner.
        if "max_memory" in model.entries or model in run.partitioned:
            continue
        device_map = scene.device_map(model)
        if device_map.text in SPREADING:
            yield scene.finding(check, [device_map.given(is_sure), run.distributed], value=device_map.text)


def check_default_device(scene: Scene) -> Results:
    """Check that no plain DataLoader shuffles while a GPU is torch's default device."""
    script = scene.run.script
    gpu_as_default = scene.run.gpu_on_default
    if gpu_as_default is None:
        device = script.default_device
        if device and not device.is_literal:
            yield NotChecked(f"the default device set at {device.place}", "it is computed as the script runs")
        return

    # accelerate replaces a prepared loader's generator, and the database has a rule for the releases that fail to.
    if script.trainer or script.named("Accelerator"):
        return
    for loader in script.loaders:
        shuffle = loader.get("shuffle")
        if shuffle.is_on and loader.get("generator").is_off:
            yield scene.finding("run-default-device-shuffle", [gpu_as_default, shuffle])


def check_precision(scene: Scene) -> Results:
    """Check that neither Trainer's arguments nor DeepSpeed's config turn on both fp16 and bf16."""
    run = scene.run
    pairs = [(run.arguments.get("fp16"), run.arguments.get("bf16"))]
    if run.deepspeed:
        pairs.append((run.deepspeed.get("fp16.enabled"), run.deepspeed.get("bf16.enabled")))
    for fp16, bf16 in pairs:
        if fp16.is_on and bf16.is_on:
            yield scene.finding("run-two-precisions", [fp16, bf16])


def check_weights(scene: Scene) -> Results:
    """Check that the model's weights can be trained. With adapters, they need not be."""
    run = scene.run
    trainer = run.script.trainer
    if run.adapters:
        return
    if trainer and not trainer.get("peft_config").is_off:
        return
    is_trained_as_loaded = trainer is not None and trainer.argument(0, "model").value in run.script.models

    quantized = _quantized(run)
    if quantized:
        if trainer and is_trained_as_loaded:
            # Another module may add the adapters in place, so this is never sure.
            yield scene.finding("run-quantized-without-adapters", [quantized.given(False), trainer.made])
        return

    fp16 = scene.signs.get("fp16")
    if fp16 is None or run.deepspeed or run.fsdp:
        return
    is_never_cast = is_trained_as_loaded and not run.script.named("float", "to")
    for model in run.script.models:
        dtype = model.first("dtype", "torch_dtype")
        if dtype.dtype == "float16":
            yield scene.finding("run-fp16-weights", [dtype.given(is_never_cast), fp16])


def _quantized(run: Run) -> Setting | None:
    """Return the setting that loads the model in 4 or 8 bits."""
    for quantization in run.quantization:
        for name in ("load_in_4bit", "load_in_8bit"):
            setting = quantization.get(name)
            if setting.is_on:
                return setting
    return None


def check_trainer(scene: Scene) -> Results:
    """Check for the arguments with which Trainer refuses to start."""
    trainer = scene.run.script.trainer
    if trainer is None:
        return
    arguments = scene.run.arguments
    if arguments.is_open:
        yield NotChecked(f"the training arguments at {arguments.place}", "some are not written in the script")
    yield from _check_evaluation(trainer, scene)
    yield from _check_streaming(trainer, scene)


def _check_evaluation(trainer: Call, scene: Scene) -> Results:
    arguments = scene.run.arguments
    evaluation = arguments.first("eval_strategy", "evaluation_strategy", default="no")
    saving = arguments.get("save_strategy", "steps")
    load_best = arguments.get("load_best_model_at_end")
    if load_best.is_on and evaluation.text and saving.text not in ("", "best", evaluation.text):
        settings = [load_best, evaluation, saving]
        yield scene.finding("run-trainer-refuses/strategies", settings, evaluation=evaluation.text, saving=saving.text)

    eval_dataset = trainer.get("eval_dataset")
    may_be_positional = len(trainer.positional) >= 3
    if evaluation.text in ("steps", "epoch") and eval_dataset.is_off and not may_be_positional:
        yield scene.finding("run-trainer-refuses/no-eval-dataset", [evaluation, eval_dataset])


def _check_streaming(trainer: Call, scene: Scene) -> Results:
    dataset = trainer.get("train_dataset").value
    if not isinstance(dataset, Call) or dataset.last != "load_dataset":
        return
    streaming = dataset.get("streaming")
    max_steps = scene.run.arguments.get("max_steps", _NO_MAX_STEPS)
    if streaming.is_on and max_steps.value == _NO_MAX_STEPS:
        yield scene.finding("run-trainer-refuses/no-max-steps", [streaming, max_steps])
