"""Settings that DeepSpeed and FSDP do not go with."""

from ftenv.core.run.run import Run
from ftenv.core.run.setting import Call, Table
from ftenv.judge.evaluator.run.problems import found
from ftenv.judge.evaluator.run.scene import Results, Scene

# DeepSpeed's name, Trainer's name and Trainer's default.
_MATCHED: tuple[tuple[str, str, object], ...] = (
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
_BELONG_IN_THE_FILE = (
    "gradient_accumulation_steps",
    "gradient_clipping",
    "zero_stage",
    "offload_optimizer_device",
    "offload_param_device",
    "offload_optimizer_nvme_path",
    "offload_param_nvme_path",
    "zero3_save_16bit_model",
)


def check_deepspeed(scene: Scene) -> Results:
    run, config = scene.run, scene.run.deepspeed
    if config is None:
        return
    if run.script.trainer:
        yield from _mismatches(run, config)
    else:
        yield from _unfilled(run, config)
    if run.launch and run.kind == "deepspeed" and not run.arguments.get("deepspeed").is_on:
        yield from _set_twice(run.launch)


def _mismatches(run: Run, config: Table) -> Results:
    arguments = run.arguments
    has_these_defaults = isinstance(arguments, Call) and arguments.last.endswith("TrainingArguments")
    # What accelerate does with its own few settings differs between its releases.
    is_inline = run.launch is not None and config.place.file == run.launch.place.file
    for theirs, ours, default in _MATCHED:
        stated, own = config.get(theirs), arguments.get(ours, default)
        comparable = isinstance(stated.value, int | float) and isinstance(own.value, int | float)
        if comparable and stated.value != own.value and f"{ours}_full_eval" not in arguments.entries:
            title = f"{theirs} is {stated.value}, and Trainer's {ours} is {own.value}"
            own = own.given(not is_inline and (has_these_defaults or ours in arguments.entries))
            yield found("run-deepspeed-mismatch", title, f'Set {theirs} to "auto".', stated, own)


def _unfilled(run: Run, config: Table) -> Results:
    calls = [call for call in run.script.calls if call.name == "deepspeed.initialize"]
    for name in ("train_batch_size", "train_micro_batch_size_per_gpu", "gradient_accumulation_steps"):
        if calls and config.get(name).text == "auto":
            given = calls[0].first("config", "config_params")
            untouched = given.is_literal or type(given.value) is Table  # else the script may have filled it in
            title = f'{name} is "auto", and the script calls deepspeed.initialize itself'
            setting = config.get(name).given(untouched)
            yield found("run-deepspeed-auto-unfilled", title, "Write the number in the config.", setting, calls[0].made)


def _set_twice(launch: Table) -> Results:
    file = launch.get("deepspeed_config.deepspeed_config_file")
    settings = {name: launch.get(f"deepspeed_config.{name}") for name in _BELONG_IN_THE_FILE}
    settings["mixed_precision"] = launch.get("mixed_precision")
    twice = {name: setting for name, setting in settings.items() if setting.value is not None}
    if twice and file.text not in ("", "none"):
        names = ", ".join(twice)
        fix = f"Remove {names} from {launch.place.file}."
        yield found("run-deepspeed-set-twice", f"{names} beside deepspeed_config_file", fix, *twice.values(), file)


def check_zero3(scene: Scene) -> Results:
    script, stage = scene.run.script, scene.run.zero3
    if stage is None:
        return
    for model in scene.run.partitioned:
        for name, refused in (("device_map", True), ("low_cpu_mem_usage", scene.has("transformers", "<4.51"))):
            setting = scene.device_map(model) if name == "device_map" else model.get(name)
            if refused is not False and (setting.text or setting.is_on or type(setting.value) is Table):
                fix = f"Remove {name} from from_pretrained."
                yield found("run-zero3-placement", f"{name} under ZeRO-3", fix, setting.given(bool(refused)), stage)
    resizes = script.named("resize_token_embeddings")
    touched = [use for name, use in script.symbols.items() if name.endswith("_embeddings().weight.data")]
    if resizes and touched and not script.named("GatheredParameters"):
        fix = "Wrap the access in deepspeed.zero.GatheredParameters(weight, modifier_rank=0)."
        title = "resized embeddings are edited while ZeRO-3 has them partitioned"
        yield found("run-zero3-ungathered-embeddings", title, fix, touched[0], resizes[0].made, stage, fatal=False)


def check_fsdp(scene: Scene) -> Results:
    run, launch, fsdp = scene.run, scene.run.launch, scene.run.fsdp
    if fsdp is None:
        return
    if launch:
        sync = launch.get("fsdp_config.fsdp_sync_module_states")
        loading = launch.get("fsdp_config.fsdp_cpu_ram_efficient_loading")
        if loading.value is True and sync.value is False:
            title = "fsdp_cpu_ram_efficient_loading without fsdp_sync_module_states"
            yield found("run-fsdp-unsynced-loading", title, "Set fsdp_sync_module_states: true.", sync, loading)
    own = launch.get("fsdp_config.fsdp_activation_checkpointing") if launch else None
    own = own if own and own.is_on else run.arguments.get("fsdp_config.activation_checkpointing")
    trainers, refused = run.arguments.get("gradient_checkpointing"), scene.has("transformers", ">=4.33,<5.23")
    if own.is_on and trainers.is_on and refused is not False:
        title, fix = "activations are checkpointed by both Trainer and FSDP", "Turn gradient_checkpointing off."
        yield found("run-checkpointing-twice", title, fix, trainers.given(bool(refused)), own)
    for table in run.quantization if "fsdp2" not in scene.signs else ():
        four = table.get("load_in_4bit")
        if four.is_on and table.get("bnb_4bit_quant_storage").is_off:
            fix = "Give BitsAndBytesConfig a bnb_4bit_quant_storage equal to the model's dtype, such as torch.bfloat16."
            yield found(
                "run-fsdp-quant-storage", "a 4-bit model under FSDP, stored as uint8", fix, four, fsdp, fatal=False
            )
