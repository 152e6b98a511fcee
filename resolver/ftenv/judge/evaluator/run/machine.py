"""A run against the machine: its processes, its precision and its packages."""

from packaging.version import Version

from ftenv.core.finding import NotChecked
from ftenv.core.run.setting import Call, Setting
from ftenv.judge.evaluator.rules import rule_finding
from ftenv.judge.evaluator.run.problems import found
from ftenv.judge.evaluator.run.scene import Results, Scene

_AMPERE = Version("8.0")
_ON_GPUS = ("multi_gpu", "fsdp", "deepspeed", "megatron_lm")


def check_processes(scene: Scene) -> Results:
    run, launch = scene.run, scene.run.launch
    if launch is None or run.kind not in _ON_GPUS or run.on_cpu:
        return
    processes, machines = launch.get("num_processes"), launch.get("num_machines", 1)
    if not processes.count or not machines.count:
        yield NotChecked(f"the processes of {launch.place.file}", "num_processes or num_machines is not a number")
        return
    each = processes.count // machines.count
    if scene.gpus is None or not scene.counted:
        if each > 1:
            reason = "the number of GPUs is not known; name it with --gpu and --gpus"
            yield NotChecked(f"the {each} processes of {processes.place}", reason)
    elif each > max(len(scene.gpus), 1):
        count = len(scene.gpus)
        fix = (
            f"Set num_processes to {count * machines.count}, or make {each} GPUs visible."
            if count
            else "Run this where the GPUs are, or describe that machine with --gpu and --gpus."
        )
        title = f"{each} processes on a machine with {count} visible GPU(s)"
        # A number that this machine seems to lack may only be hidden by the shell's CUDA_VISIBLE_DEVICES.
        chosen = [run.chosen_gpus] if run.chosen_gpus else []
        limits = [len(scene.subject.target.gpus or ()), *(len(str(ids.value).split(",")) for ids in chosen if count)]
        yield found("run-more-processes-than-gpus", title, fix, processes, *chosen, fatal=each > min(limits))
    if machines.count > 1:
        rank = launch.get("machine_rank", 0)
        if processes.count % machines.count:
            title = f"{processes.count} processes cannot be shared between {machines.count} machines"
            fix = f"Set num_processes to {machines.count} x the GPUs of one machine."
            yield found("run-machines-inconsistent", title, fix, processes, machines, fatal=each == 0)
        if (rank.count or 0) >= machines.count:
            title = f"there is no machine_rank {rank.count} among {machines.count} machines"
            yield found("run-machines-inconsistent", title, "Number the machines from 0.", rank, machines)


def check_dataparallel(scene: Scene) -> Results:
    wrapped = scene.run.dataparallel(scene.subject.target)
    if wrapped is None or scene.run.script.named("DataParallel"):
        return
    rules = (rule for rule in scene.subject.database.rules if "dataparallel" in rule.when.features)
    if wrapped.sure and any(rule.severity == "error" and rule_finding(rule, scene.subject) for rule in rules):
        return
    count = len(scene.gpus or ())
    launch = "in one process" if scene.run.launch else "started with plain python"
    fix = (
        f"Launch with `torchrun --nproc_per_node {count}` or a MULTI_GPU accelerate config, "
        "or expose one GPU with CUDA_VISIBLE_DEVICES=0."
    )
    yield found("run-dataparallel", f"{launch}, Trainer uses DataParallel on {count} GPUs", fix, wrapped, fatal=False)


def check_capability(scene: Scene) -> Results:
    run, signs = scene.run, scene.signs
    bf16, tf32, flash = signs.get("bf16") or _implied_bf16(scene), run.arguments.get("tf32"), signs.get("flash-attn")
    # With a version of flash-attn to go by, the database's own rule speaks.
    flash = None if scene.subject.version("flash-attn") else flash
    asked = [name for name, sign in (("bf16", bf16), ("tf32", tf32.is_on), ("FlashAttention", flash)) if sign]
    target = scene.subject.target
    gpus = target.gpus if scene.gpus is None and len(target.models) == 1 else scene.gpus
    old = next((gpu for gpu in gpus or () if gpu.capability and gpu.capability < _AMPERE), None)
    if old is None:
        if asked and (gpus is None or not all(gpu.capability for gpu in gpus)):
            yield NotChecked(" and ".join(asked), "the GPU is not known; name it with --gpu")
        return
    card = f"{old.name} (capability {old.capability})"
    if bf16:
        fix = "Use fp16 instead of bf16, in every place that sets the precision."
        stops = scene.has("torch", "<2.3") is True
        yield found("run-bf16-unsupported", f"{card} has no bf16", fix, bf16, fatal=stops)
    if tf32.is_on:
        yield found("run-tf32-unsupported", f"{card} has no tf32", "Remove tf32=True.", tf32)
    if flash:
        fix = 'Load the model with attn_implementation="sdpa".'
        yield found("run-flash-attn-unsupported", f"{card} cannot run FlashAttention 2", fix, flash)


def _implied_bf16(scene: Scene) -> Setting | None:
    """From 0.19, trl's configs choose bf16 unless told otherwise."""
    arguments = scene.run.arguments
    is_trl = isinstance(arguments, Call) and arguments.name.startswith("trl.")
    unset = arguments.get("bf16").value is None and arguments.get("fp16").is_off
    return arguments.get("bf16") if is_trl and unset and scene.has("trl", ">=0.19") else None


def check_packages(scene: Scene) -> Results:
    environment, features = scene.subject.environment, scene.subject.database.features.features
    needed: dict[str, Setting] = {}
    for feature, sign in scene.signs.items():
        if environment.complete and sign.sure and feature in features:
            needed = dict.fromkeys(features[feature].missing_from(environment.packages), sign) | needed
    for package in sorted(needed):
        fix = f"Install {package}; `ftenv lock {package}` finds a version that fits."
        yield found("run-package-missing", f"this needs {package}, which is not installed", fix, needed[package])
