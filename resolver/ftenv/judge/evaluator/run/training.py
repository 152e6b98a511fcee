"""How the script loads its model and sets up Trainer."""

from ftenv.core.finding import NotChecked
from ftenv.core.run.run import SPREADING
from ftenv.core.run.setting import Call
from ftenv.judge.evaluator.run.problems import found
from ftenv.judge.evaluator.run.scene import Results, Scene


def check_device_map(scene: Scene) -> Results:
    run, script = scene.run, scene.run.script
    if run.distributed is None or (scene.counted and scene.gpus is not None and len(scene.gpus) < 2):
        return
    if "ACCELERATE_BYPASS_DEVICE_MAP" in script.environ:
        return
    several = len(scene.gpus or ()) > 1 or (scene.world.sure and (scene.world.count or 0) > 1)
    trains = bool(script.trainer or script.named("prepare", "DistributedDataParallel"))
    own_gpu = ', or give each process its own GPU: device_map={"": int(os.environ["LOCAL_RANK"])}'
    fix = f"Remove device_map{'' if run.deepspeed or run.fsdp else own_gpu}."
    for model in script.models:
        spread = scene.device_map(model)
        # max_memory may leave it one GPU, and ZeRO-3 refuses sooner.
        if spread.text in SPREADING and "max_memory" not in model.entries and model not in run.partitioned:
            title = f'device_map="{spread.text}" in a distributed run'
            yield found("run-device-map-distributed", title, fix, spread.given(several and trains), run.distributed)


def check_default_device(scene: Scene) -> Results:
    run, script = scene.run, scene.run.script
    device = script.default_device
    if device and not run.gpu_on_default and not device.is_literal:
        yield NotChecked(f"the default device set at {device.place}", "it is computed as the script runs")
    # accelerate replaces a prepared loader's generator, and the database has a rule for the releases that fail to.
    for loader in script.loaders if not (script.trainer or script.named("Accelerator")) else ():
        if run.gpu_on_default and loader.get("shuffle").is_on and loader.get("generator").is_off:
            fix = "Remove the call, and move the model and the batches with .to(device)."
            title = "a GPU as the default device, with a DataLoader that shuffles"
            yield found("run-default-device-shuffle", title, fix, run.gpu_on_default, loader.get("shuffle"))


def check_precision(scene: Scene) -> Results:
    run = scene.run
    for table, suffix in ((run.arguments, ""), (run.deepspeed, ".enabled")):
        pair = [table.get(name + suffix) for name in ("fp16", "bf16")] if table else []
        if pair and all(each.is_on for each in pair):
            fix = "Keep bf16 on an Ampere or newer GPU, and fp16 on an older one."
            yield found("run-two-precisions", "fp16 and bf16 are both on", fix, *pair)


def check_weights(scene: Scene) -> Results:
    """Whether what is trained can be. With adapters, the model's own weights are not."""
    run, script, fp16 = scene.run, scene.run.script, scene.signs.get("fp16")
    trainer = script.trainer
    if run.adapters or (trainer and not trainer.get("peft_config").is_off):
        return
    as_loaded = trainer is not None and trainer.argument(0, "model").value in script.models
    bits = (table.get(name) for table in run.quantization for name in ("load_in_4bit", "load_in_8bit"))
    if quantized := next((each for each in bits if each.is_on), None):
        if trainer and as_loaded:
            fix = "Add LoRA, with peft_config or get_peft_model, or load the model unquantized."
            title = "a quantized model is trained without adapters"
            # Another module may add them in place.
            yield found("run-quantized-without-adapters", title, fix, quantized.given(False), trainer.made)
    elif fp16 and not (run.deepspeed or run.fsdp):
        uncast = as_loaded and not script.named("float", "to")
        for dtype in (model.first("dtype", "torch_dtype") for model in script.models):
            if dtype.dtype == "float16":
                fix = "Load the model in float32 and keep fp16, or use bf16 for both."
                title = "float16 weights with fp16 mixed precision"
                yield found("run-fp16-weights", title, fix, dtype.given(uncast), fp16)


def check_trainer(scene: Scene) -> Results:
    script, arguments = scene.run.script, scene.run.arguments
    trainer = script.trainer
    if trainer is None:
        return
    if arguments.is_open:
        yield NotChecked(f"the training arguments at {arguments.place}", "some are not written in the script")
    evaluation = arguments.first("eval_strategy", "evaluation_strategy", default="no")
    saving, best = arguments.get("save_strategy", "steps"), arguments.get("load_best_model_at_end")
    if best.is_on and evaluation.text and saving.text not in ("", "best", evaluation.text):
        title = f'load_best_model_at_end, with eval_strategy "{evaluation.text}" and save_strategy "{saving.text}"'
        yield found("run-trainer-refuses", title, "Give both strategies the same value.", best, evaluation, saving)
    held_out = trainer.get("eval_dataset")
    if evaluation.text in ("steps", "epoch") and held_out.is_off and len(trainer.positional) < 3:
        fix = 'Pass eval_dataset, or set eval_strategy="no".'
        yield found("run-trainer-refuses", "evaluation without an eval_dataset", fix, evaluation, held_out)
    dataset, steps = trainer.get("train_dataset").value, arguments.get("max_steps", -1)
    streaming = dataset.get("streaming") if isinstance(dataset, Call) and dataset.last == "load_dataset" else None
    if streaming and streaming.is_on and steps.value == -1:
        yield found("run-trainer-refuses", "a streamed dataset without max_steps", "Set max_steps.", streaming, steps)
