"""Settings that DeepSpeed and FSDP do not go with."""

from ftenv.core.run.setting import Call, Setting, Table
from ftenv.judge.evaluator.run.scene import Scene
from ftenv.judge.evaluator.subject import Results

# The settings that must agree: DeepSpeed's name, Trainer's name and Trainer's default.
_SHARED_WITH_TRAINER: tuple[tuple[str, str, object], ...] = (
    ("train_micro_batch_size_per_gpu", "per_device_train_batch_size", 8),
    ("gradient_accumulation_steps", "gradient_accumulation_steps", 1),
    ("gradient_clipping", "max_grad_norm", 1.0),
    ("optimizer.params.lr", "learning_rate", 5e-5),
    ("optimizer.params.eps", "adam_epsilon", 1e-8),
    ("optimizer.params.weight_decay", "weight_decay", 0.0),
    ("scheduler.params.warmup_max_lr", "learning_rate", 5e-5),
    ("fp16.enabled", "fp16", False),
    ("bf16.enabled", "bf16", False),
)
_BATCH_SETTINGS = ("train_batch_size", "train_micro_batch_size_per_gpu", "gradient_accumulation_steps")
# accelerate refuses these in its own config beside a deepspeed_config_file.
_BELONG_IN_THE_FILE = (
    "deepspeed_config.gradient_accumulation_steps",
    "deepspeed_config.gradient_clipping",
    "deepspeed_config.zero_stage",
    "deepspeed_config.offload_optimizer_device",
    "deepspeed_config.offload_param_device",
    "deepspeed_config.offload_optimizer_nvme_path",
    "deepspeed_config.offload_param_nvme_path",
    "deepspeed_config.zero3_save_16bit_model",
    "mixed_precision",
)


def check_deepspeed(scene: Scene) -> Results:
    """Check DeepSpeed's config against the script, and against accelerate's config."""
    run = scene.run
    if run.deepspeed is None:
        return
    if run.script.trainer:
        yield from _check_against_trainer(run.deepspeed, scene)
    else:
        yield from _check_auto_is_filled(run.deepspeed, scene)
    if run.launch and run.kind == "deepspeed" and not run.arguments.get("deepspeed").is_on:
        yield from _check_set_once(run.launch, scene)


def _check_against_trainer(config: Table, scene: Scene) -> Results:
    launch = scene.run.launch
    arguments = scene.run.arguments
    has_trainer_defaults = isinstance(arguments, Call) and arguments.last.endswith("TrainingArguments")
    # What accelerate does with its own few settings differs between its releases.
    is_inline = launch is not None and config.place.file == launch.place.file

    for name, trainer_name, default in _SHARED_WITH_TRAINER:
        setting = config.get(name)
        trainer_setting = arguments.get(trainer_name, default)
        if not _are_different_numbers(setting, trainer_setting):
            continue
        if f"{trainer_name}_full_eval" in arguments.entries:
            continue
        is_known = has_trainer_defaults or trainer_name in arguments.entries
        yield scene.finding(
            "run-deepspeed-mismatch",
            [setting, trainer_setting.given(is_known and not is_inline)],
            name=name,
            value=setting.value,
            trainer_name=trainer_name,
            trainer_value=trainer_setting.value,
        )


def _are_different_numbers(first: Setting, second: Setting) -> bool:
    """True and False count as numbers."""
    are_numbers = isinstance(first.value, int | float) and isinstance(second.value, int | float)
    return are_numbers and first.value != second.value


def _check_auto_is_filled(config: Table, scene: Scene) -> Results:
    calls = [call for call in scene.run.script.calls if call.name == "deepspeed.initialize"]
    if not calls:
        return
    initialize = calls[0]
    passed = initialize.first("config", "config_params")
    # If it passes anything but a path or a plain dict, the script may have filled the values in.
    is_untouched = passed.is_literal or type(passed.value) is Table
    for name in _BATCH_SETTINGS:
        setting = config.get(name)
        if setting.text == "auto":
            settings = [setting.given(is_untouched), initialize.made]
            yield scene.finding("run-deepspeed-auto-unfilled", settings, name=name)


def _check_set_once(launch: Table, scene: Scene) -> Results:
    config_file = launch.get("deepspeed_config.deepspeed_config_file")
    if config_file.text in ("", "none"):
        return
    names = []
    settings = []
    for path in _BELONG_IN_THE_FILE:
        setting = launch.get(path)
        if setting.value is not None:
            names.append(path.removeprefix("deepspeed_config."))
            settings.append(setting)
    if names:
        settings.append(config_file)
        yield scene.finding("run-deepspeed-set-twice", settings, names=", ".join(names), file=launch.place.file)


def check_zero3(scene: Scene) -> Results:
    """Check what the script does with a model whose weights ZeRO-3 partitions."""
    stage = scene.run.zero3
    if stage is None:
        return
    for model in scene.run.partitioned:
        yield from _check_placement(model, stage, scene)
    yield from _check_embeddings(stage, scene)


def _check_placement(model: Table, stage: Setting, scene: Scene) -> Results:
    device_map = scene.device_map(model)
    if _is_set(device_map):
        yield scene.finding("run-zero3-placement", [device_map, stage], name="device_map")

    low_memory = model.get("low_cpu_mem_usage")
    is_refused = scene.within("zero3-refuses-low-cpu-mem-usage")
    if _is_set(low_memory) and is_refused is not False:
        settings = [low_memory.given(is_refused is True), stage]
        yield scene.finding("run-zero3-placement", settings, name="low_cpu_mem_usage")


def _is_set(setting: Setting) -> bool:
    """Return whether it is a string, a true value or a plain dict."""
    return bool(setting.text) or setting.is_on or type(setting.value) is Table


def _check_embeddings(stage: Setting, scene: Scene) -> Results:
    script = scene.run.script
    resizes = script.named("resize_token_embeddings")
    edits = [use for name, use in script.symbols.items() if name.endswith("_embeddings().weight.data")]
    if resizes and edits and not script.named("GatheredParameters"):
        yield scene.finding("run-zero3-ungathered-embeddings", [edits[0], resizes[0].made, stage])


def check_fsdp(scene: Scene) -> Results:
    run = scene.run
    if run.fsdp is None:
        return
    if run.launch:
        yield from _check_loading_is_synced(run.launch, scene)
    yield from _check_checkpointed_once(scene)
    if "fsdp2" not in scene.signs:
        yield from _check_quant_storage(run.fsdp, scene)


def _check_loading_is_synced(launch: Table, scene: Scene) -> Results:
    sync = launch.get("fsdp_config.fsdp_sync_module_states")
    efficient_loading = launch.get("fsdp_config.fsdp_cpu_ram_efficient_loading")
    if efficient_loading.value is True and sync.value is False:
        yield scene.finding("run-fsdp-unsynced-loading", [sync, efficient_loading])


def _check_checkpointed_once(scene: Scene) -> Results:
    run = scene.run
    by_fsdp = run.arguments.get("fsdp_config.activation_checkpointing")
    if run.launch:
        by_launcher = run.launch.get("fsdp_config.fsdp_activation_checkpointing")
        if by_launcher.is_on:
            by_fsdp = by_launcher
    by_trainer = run.arguments.get("gradient_checkpointing")

    is_refused = scene.within("refuses-checkpointing-twice")
    if by_fsdp.is_on and by_trainer.is_on and is_refused is not False:
        yield scene.finding("run-checkpointing-twice", [by_trainer.given(is_refused is True), by_fsdp])


def _check_quant_storage(fsdp: Setting, scene: Scene) -> Results:
    for quantization in scene.run.quantization:
        four_bits = quantization.get("load_in_4bit")
        if four_bits.is_on and quantization.get("bnb_4bit_quant_storage").is_off:
            yield scene.finding("run-fsdp-quant-storage", [four_bits, fsdp])
