"""Which of the database's features a run uses, and which it cannot be using."""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

from ftenv.core.run.deepspeed import inline_config
from ftenv.core.run.run import Run
from ftenv.core.run.setting import Place, Setting, Table

Signs: TypeAlias = Iterator[tuple[str, Setting | None]]

_SWITCHES = {
    "bf16": "bf16",
    "fp16": "fp16",
    "gradient_checkpointing": "grad-checkpointing",
    "use_liger_kernel": "liger",
    "use_liger": "liger",
    "packing": "packing",
}
_CALLS = {
    "DPOTrainer": "dpo",
    "GRPOTrainer": "grpo",
    "gradient_checkpointing_enable": "grad-checkpointing",
    "fully_shard": "fsdp2",
    "to_iterable_dataset": "streaming",
    "load_state": "resume",
}
_KEYWORDS = {"load_dataset": ("streaming", "streaming"), "train": ("resume_from_checkpoint", "resume")}


def signs(run: Run) -> dict[str, Setting]:
    """Each feature that the run may use, with the surest sign of it."""
    found: dict[str, Setting] = {}
    for feature, sign in (*_parallelism(run), *_precision(run), *_training(run), *_model(run), *_calls(run)):
        if sign and not (feature in found and found[feature].sure):
            found[feature] = sign
    return found


def launch_features(config: Mapping[str, object]) -> frozenset[str]:
    """The features of an accelerate config, as `accelerate env` prints it."""
    launch = Table.of(config, Place("", 1))
    return frozenset(signs(Run(launch, inline_config(launch))))


def ruled_out(run: Run, used: Mapping[str, Setting]) -> Iterator[str]:
    """ddp is left open under sharding, since its rules on communication hold there as well."""
    sure = {feature for feature, sign in used.items() if sign.sure}
    if run.distributed and run.distributed.sure:
        yield "dataparallel"
    elif run.kind == "no" and not run.distributed:
        yield "ddp"
    for feature, rival, stages in (("fsdp", "deepspeed", ["fsdp2"]), ("deepspeed", "fsdp", ["zero2", "zero3"])):
        argument = run.arguments.get(feature)
        switched_off = not run.script.trainer or (argument.is_off and argument.sure)
        if feature not in used and (rival in sure or (run.launch and switched_off)):
            yield from (feature, *stages)
    if run.stage and run.stage.sure and run.stage.count is not None:
        yield from (f"zero{stage}" for stage in (2, 3) if stage != run.stage.count)
    steps = run.arguments.get("gradient_accumulation_steps", 1)
    if steps.count == 1 and steps.sure:
        yield "grad-accum"


def _on(setting: Setting) -> Setting | None:
    return setting if setting.is_on else None


def _parallelism(run: Run) -> Signs:
    yield "ddp", run.ddp
    yield "fsdp", run.fsdp
    for table in filter(None, (run.launch, run.arguments) if run.fsdp else ()):
        version = table.first("fsdp_config.fsdp_version", "fsdp_config.version")
        yield "fsdp2", version if version.count == 2 else None
        yield "offload", _on(table.get("fsdp_config.fsdp_offload_params"))
        yield "grad-checkpointing", _on(table.get("fsdp_config.fsdp_activation_checkpointing"))
    if run.deepspeed and run.stage:
        yield "deepspeed", Setting(True, run.deepspeed.place, run.deepspeed.sure)
        yield f"zero{run.stage.count}", run.stage if run.stage.count in (2, 3) else None
        for part in ("optimizer", "param"):
            device = run.deepspeed.get(f"zero_optimization.offload_{part}.device")
            yield "offload", device if device.text in ("cpu", "nvme") else None


def _precision(run: Run) -> Signs:
    """TrainingArguments overrides the launcher's choice."""
    overridden = any(run.arguments.get(name).is_on for name in ("bf16", "fp16"))
    for table in filter(None, (*run.script.named("Accelerator"), None if overridden else run.launch)):
        mode = table.get("mixed_precision")
        yield mode.text, mode if mode.text in ("bf16", "fp16") else None
    if run.deepspeed:
        yield "bf16", _on(run.deepspeed.first("bf16.enabled", "bfloat16.enabled"))
        yield "fp16", _on(run.deepspeed.get("fp16.enabled"))
    for call in run.script.named("autocast"):
        yield "bf16", call.get("dtype") if call.get("dtype").dtype == "bfloat16" else None


def _training(run: Run) -> Signs:
    arguments = run.arguments
    yield from ((feature, _on(arguments.get(name))) for name, feature in _SWITCHES.items())
    for table in filter(None, (arguments, run.deepspeed, *run.script.named("Accelerator"))):
        steps = table.get("gradient_accumulation_steps")
        yield "grad-accum", steps if (steps.count or 0) > 1 else None
    strategy, optimizer = arguments.first("eval_strategy", "evaluation_strategy"), arguments.get("optim")
    if ratio := arguments.entries.get("warmup_ratio"):  # whatever its value
        yield "warmup-ratio", Setting(True, ratio.place, arguments.sure)
    yield "eval", strategy if strategy.text in ("steps", "epoch") else None
    if run.fsdp:  # elsewhere, the rules on 8bit are about the model
        yield "8bit", optimizer if optimizer.text.endswith(("adamw_8bit", "bnb_8bit", "lion_8bit")) else None
    if run.rows is None:  # otherwise the arithmetic is done, and the general warning would only repeat it
        yield "drop-last", _on(arguments.get("dataloader_drop_last"))
        yield from (("drop-last", _on(loader.get("drop_last"))) for loader in run.script.loaders)
    yield "default-device", run.gpu_on_default


def _model(run: Run) -> Signs:
    yield "lora", run.adapters
    for table in run.quantization:
        four = _on(table.get("load_in_4bit"))
        yield "qlora", four.given(run.adapters.sure) if four and run.adapters else None
        yield "8bit", _on(table.get("load_in_8bit"))
    for model in run.script.models:
        attention = model.get("attn_implementation")
        yield "flash-attn", attention if attention.text == "flash_attention_2" else None
        yield "flash-attn", _on(model.get("use_flash_attention_2"))


def _calls(run: Run) -> Signs:
    for call in run.script.calls:
        yield from ((_CALLS[part], call.made) for part in call.name.split(".")[-2:] if part in _CALLS)
        if call.last in _KEYWORDS:
            keyword, feature = _KEYWORDS[call.last]
            yield feature, _on(call.get(keyword))
        # Many scripts allow it for a model that brings no code.
        yield "remote-code", _on(call.get("trust_remote_code").given(False))
        yield "liger", call.made if call.name.startswith("liger_kernel.") else None
