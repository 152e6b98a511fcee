"""What can be wrong with a run's settings, and how each thing is known."""

from dataclasses import dataclass

from ftenv.core.finding import Category, Evidence, Finding, derived, reported
from ftenv.core.run.setting import Setting


@dataclass(frozen=True)
class _Problem:
    category: Category
    cause: str
    evidence: tuple[Evidence, ...]


def _read_in(*files: str) -> tuple[Evidence, ...]:
    """Each is a path inside a wheel, after its version."""
    pairs = (file.split() for file in files)
    return tuple(derived(f"{path.partition('/')[0]} {version} wheel, {path}") for version, path in pairs)


_ARGUMENTS = _read_in("5.27.1 transformers/training_args.py")
_TRAINER = _read_in("5.27.1 transformers/trainer.py")
_LAUNCH = _read_in("1.16.0 accelerate/utils/launch.py")
_DEEPSPEED = (derived("deepspeed 0.20.3 sdist, deepspeed/runtime/config.py"),)

PROBLEMS = {
    "run-more-processes-than-gpus": _Problem(
        "config",
        "Each process needs a GPU of its own. The extra ones fail with an invalid device ordinal, or share a GPU, "
        "which NCCL refuses as a duplicate.",
        (*_LAUNCH, *_read_in("1.16.0 accelerate/state.py")),
    ),
    "run-machines-inconsistent": _Problem(
        "config",
        "num_processes counts the processes of all machines, and each machine starts an equal share. They meet at "
        "main_process_ip, and wait until every rank from 0 to num_machines - 1 has come.",
        _LAUNCH,
    ),
    "run-dataparallel": _Problem(
        "config",
        "With several GPUs visible to one process, Trainer wraps the model in DataParallel. That multiplies the batch "
        "size, copies the model at each step and gathers every output on the first GPU, which fills up first.",
        (*_ARGUMENTS, *_TRAINER),
    ),
    "run-package-missing": _Problem(
        "config", "The run stops when it first needs the package.", (derived("the environment's installed packages"),)
    ),
    "run-bf16-unsupported": _Problem(
        "hardware",
        "bfloat16 arithmetic begins with Ampere, capability 8.0. On older GPUs torch before 2.3 reports it as "
        "unsupported, which stops the run; later releases emulate it slowly, and kernels that need it still fail.",
        (
            derived("torch 2.2.2 and 2.3.0 wheels, torch/cuda/__init__.py"),
            reported("https://github.com/pytorch/pytorch/pull/148322"),
        ),
    ),
    "run-tf32-unsupported": _Problem("hardware", "TrainingArguments refuses tf32 before Ampere.", _ARGUMENTS),
    "run-flash-attn-unsupported": _Problem(
        "hardware",
        "FlashAttention 2 has kernels only for compute capability 8.0 and above.",
        (derived("flash-attn 2.8.3.post2 sdist, setup.py"),),
    ),
    "run-two-precisions": _Problem(
        "config", "Both TrainingArguments and DeepSpeed refuse the pair.", (*_ARGUMENTS, *_DEEPSPEED)
    ),
    "run-fp16-weights": _Problem(
        "config",
        "fp16 mixed precision scales the loss, and needs float32 weights to unscale the gradients into. The first "
        'optimizer step fails with "Attempting to unscale FP16 gradients".',
        _read_in("2.16.0 torch/amp/grad_scaler.py"),
    ),
    "run-batch-arithmetic": _Problem(
        "config",
        "DeepSpeed requires train_batch_size = train_micro_batch_size_per_gpu x gradient_accumulation_steps x the "
        "number of processes.",
        _DEEPSPEED,
    ),
    "run-generations-indivisible": _Problem(
        "config",
        "GRPO compares the completions of one prompt, so each generation batch must hold whole groups of them.",
        _read_in("1.20.0 trl/trainer/grpo_config.py"),
    ),
    "run-no-batches": _Problem(
        "config",
        "drop_last discards an incomplete batch, so the dataset is too small to give a rank any. Nothing is trained, "
        "and a loop that reduces its running loss hands all_reduce a Python float.",
        (
            reported("https://github.com/meta-llama/llama-cookbook/issues/297"),
            *_read_in("1.16.0 accelerate/data_loader.py"),
        ),
    ),
    "run-deepspeed-mismatch": _Problem(
        "config",
        'Trainer fills in the values that are "auto", and refuses to start if any other differs from its own.',
        _read_in("5.27.1 transformers/integrations/deepspeed.py"),
    ),
    "run-deepspeed-auto-unfilled": _Problem(
        "config",
        '"auto" is filled in by Trainer or accelerate. DeepSpeed itself takes it for the value.',
        _DEEPSPEED,
    ),
    "run-deepspeed-set-twice": _Problem(
        "config",
        "With deepspeed_config_file, accelerate refuses the settings that belong in that file.",
        _read_in("1.16.0 accelerate/utils/dataclasses.py"),
    ),
    "run-device-map-distributed": _Problem(
        "code",
        "device_map spreads one copy of the model over all GPUs, while a distributed run needs a copy in each "
        "process. accelerate refuses to prepare such a model.",
        _read_in("1.16.0 accelerate/accelerator.py"),
    ),
    "run-zero3-placement": _Problem(
        "code",
        "ZeRO-3 partitions the weights as they load, so from_pretrained refuses a device_map, and before "
        "transformers 4.51 low_cpu_mem_usage too.",
        (
            derived("transformers 4.50.3 and 4.51.0 wheels, transformers/modeling_utils.py"),
            *_read_in("5.27.1 transformers/integrations/accelerate.py"),
        ),
    ),
    "run-zero3-ungathered-embeddings": _Problem(
        "code",
        "Under ZeRO-3 a weight is empty outside deepspeed.zero.GatheredParameters, so what is written to the new "
        "rows is lost without an error.",
        _read_in("5.27.1 transformers/modeling_utils.py"),
    ),
    "run-default-device-shuffle": _Problem(
        "code",
        "After torch.set_default_device, the sampler's randperm runs on the GPU while its generator stays on the "
        "CPU, and drawing the first batch fails.",
        (derived("torch 2.0.1 and 2.16.0 wheels, torch/utils/data/sampler.py"),),
    ),
    "run-fsdp-unsynced-loading": _Problem(
        "config", "Only the first rank loads the weights, so accelerate refuses to launch without the sync.", _LAUNCH
    ),
    "run-checkpointing-twice": _Problem(
        "config",
        "transformers 4.33 to 5.22 refuse gradient_checkpointing beside FSDP's activation checkpointing.",
        (derived("transformers 4.32.1 to 5.23.0 wheels, transformers/trainer.py"),),
    ),
    "run-fsdp-quant-storage": _Problem(
        "config",
        "FSDP flattens only floating-point tensors of one dtype, and 4-bit weights are stored as uint8 by default.",
        (
            *_read_in("2.16.0 torch/distributed/fsdp/_flat_param.py"),
            *_read_in("5.27.1 transformers/utils/quantization_config.py"),
        ),
    ),
    "run-quantized-without-adapters": _Problem(
        "code",
        "Quantized weights cannot be trained, so Trainer refuses a model that has no adapter.",
        _read_in("5.27.1 transformers/trainer_utils.py"),
    ),
    "run-trainer-refuses": _Problem("config", "Trainer stops on this with a ValueError.", (*_ARGUMENTS, *_TRAINER)),
}


def found(problem: str, title: str, fix: str, first: Setting, *others: Setting, fatal: bool = True) -> Finding:
    """A finding at the line of `first`. It is an error only if it is `fatal` and rests on nothing unsure."""
    about, settings = PROBLEMS[problem], (first, *others)
    elsewhere = dict.fromkeys(str(each.place) for each in others if each.place != first.place)
    sure = all(each.sure for each in settings)
    notes = [f"See also {'; '.join(elsewhere)}."] if elsewhere else []
    notes += [] if sure else ["The files leave open whether this applies to your run."]
    return Finding(
        problem,
        "error" if fatal and sure else "warning",
        about.category,
        f"{first.place}: {title}" if first.place.file else title,
        " ".join([about.cause, *notes]),
        fix,
        evidence=about.evidence,
    )
