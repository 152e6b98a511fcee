"""A run against the machine: its processes, its precision and its packages."""

from collections.abc import Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet

from ftenv.core.finding import Finding, NotChecked, Remedy
from ftenv.core.run.setting import Call, Setting
from ftenv.core.target import Gpu
from ftenv.database.checks import gpu_need
from ftenv.judge.evaluator.rules import rule_finding
from ftenv.judge.evaluator.run.scene import Scene
from ftenv.judge.evaluator.subject import Results, Subject

# The values of accelerate's distributed_type that give each process a GPU.
_KINDS_ON_GPUS = ("multi_gpu", "fsdp", "deepspeed", "megatron_lm")


def check_processes(scene: Scene) -> Results:
    """Check accelerate's number of processes against the GPUs, and against its number of machines."""
    run = scene.run
    if run.launch is None or run.kind not in _KINDS_ON_GPUS or run.on_cpu:
        return
    processes = run.launch.get("num_processes")
    machines = run.launch.get("num_machines", 1)
    if not processes.count or not machines.count:
        yield NotChecked(f"the processes of {run.launch.place.file}", "num_processes or num_machines is not a number")
        return

    per_machine = processes.count // machines.count
    if scene.gpus is None or not scene.gpus_are_counted:
        if per_machine > 1:
            reason = "the number of GPUs is not known; name it with --gpu and --gpus"
            yield NotChecked(f"the {per_machine} processes of {processes.place}", reason)
    elif per_machine > max(len(scene.gpus), 1):
        yield _too_few_gpus(processes, scene, per_machine=per_machine, machines=machines.count)

    if machines.count == 1:
        return
    if processes.count % machines.count:
        yield scene.finding(
            "run-machines-inconsistent/uneven",
            [processes, machines],
            fatal=per_machine == 0,
            processes=processes.count,
            machines=machines.count,
        )
    rank = run.launch.get("machine_rank", 0)
    if rank.count and rank.count >= machines.count:
        settings = [rank, machines]
        yield scene.finding("run-machines-inconsistent/rank", settings, rank=rank.count, machines=machines.count)


def _too_few_gpus(processes: Setting, scene: Scene, *, per_machine: int, machines: int) -> Finding:
    visible = len(scene.gpus or ())
    settings = [processes]

    # A number that this machine seems to lack may only be hidden by the shell's CUDA_VISIBLE_DEVICES.
    most_gpus = len(scene.subject.target.gpus or ())
    chosen = scene.run.chosen_gpus
    if chosen:
        settings.append(chosen)
    if chosen and visible:
        chosen_ids = str(chosen.value).split(",")
        most_gpus = min(most_gpus, len(chosen_ids))

    check = "run-more-processes-than-gpus/too-few" if visible else "run-more-processes-than-gpus/none"
    return scene.finding(
        check,
        settings,
        fatal=per_machine > most_gpus,
        per_machine=per_machine,
        gpus=visible,
        fitting=visible * machines,
    )


def check_dataparallel(scene: Scene) -> Results:
    """Warn where Trainer would use DataParallel though the script does not ask for it."""
    wrapped = scene.run.dataparallel(scene.subject.target)
    if wrapped is None or scene.run.script.named("DataParallel"):
        return
    if wrapped.sure and _a_rule_forbids_dataparallel(scene.subject):
        return
    check = "run-dataparallel/one-process" if scene.run.launch else "run-dataparallel/plain-python"
    yield scene.finding(check, [wrapped], gpus=len(scene.gpus or ()))


def _a_rule_forbids_dataparallel(subject: Subject) -> bool:
    for rule in subject.database.rules:
        if "dataparallel" in rule.when.features and rule.severity == "error" and rule_finding(rule, subject):
            return True
    return False


def check_capability(scene: Scene) -> Results:
    """Check that the GPUs are new enough for bf16, tf32 and FlashAttention, where the run asks for those."""
    asked = _features_that_need_ampere(scene)
    if not asked or scene.subject.is_rocm:
        return
    gpus = scene.gpus
    target = scene.subject.target
    if gpus is None and len(target.models) == 1:
        gpus = target.gpus  # whichever of them the run chooses, it gets this model

    old = _first_before_ampere(gpus or (), scene)
    if old is None:
        if gpus is None or not all(gpu.capability for gpu in gpus):
            yield NotChecked(" and ".join(asked), "the GPU is not known; name it with --gpu")
        return

    if bf16 := asked.get("bf16"):
        stops = _torch_refuses_bf16(scene.subject)
        yield scene.finding("run-bf16-unsupported", [bf16], fatal=stops, gpu=old.name, capability=old.capability)
    if tf32 := asked.get("tf32"):
        yield scene.finding("run-tf32-unsupported", [tf32], gpu=old.name, capability=old.capability)
    if flash := asked.get("FlashAttention"):
        yield scene.finding("run-flash-attn-unsupported", [flash], gpu=old.name, capability=old.capability)


def _features_that_need_ampere(scene: Scene) -> dict[str, Setting]:
    """Return those that the run asks for, by the name that the user is shown, each with its setting."""
    asked = {}
    bf16 = scene.signs.get("bf16") or _implied_bf16(scene)
    if bf16:
        asked["bf16"] = bf16
    tf32 = scene.run.arguments.get("tf32")
    if tf32.is_on:
        asked["tf32"] = tf32
    flash = scene.signs.get("flash-attn")
    # With a version of the feature's package to go by, the database's own rule speaks.
    if flash and not _has_versioned_package("flash-attn", scene.subject):
        asked["FlashAttention"] = flash
    return asked


def _implied_bf16(scene: Scene) -> Setting | None:
    """Return the unset bf16 of a trl config, in the releases that choose it unless told otherwise."""
    arguments = scene.run.arguments
    is_trl = isinstance(arguments, Call) and arguments.name.startswith("trl.")
    bf16 = arguments.get("bf16")
    is_unset = bf16.value is None and arguments.get("fp16").is_off
    if is_trl and is_unset and scene.within("bf16-is-the-default"):
        return bf16
    return None


def _has_versioned_package(feature_name: str, subject: Subject) -> bool:
    feature = subject.database.features.features.get(feature_name)
    if feature is None:
        return False
    return any(subject.version(package) for package in feature.packages)


def _first_before_ampere(gpus: Sequence[Gpu], scene: Scene) -> Gpu | None:
    ampere = scene.subject.database.checks.threshold("ampere-capability")
    for gpu in gpus:
        if gpu.capability and gpu.capability.major < ampere:
            return gpu
    return None


def _torch_refuses_bf16(subject: Subject) -> bool:
    """Return whether this torch is known to stop the run, rather than emulate bf16."""
    need = gpu_need("bf16", subject.database.features)
    torch = subject.releases.get("torch")
    if need is None or torch is None:
        return False
    return torch in need.fails_with_torch


def check_packages(scene: Scene) -> Results:
    """Check that the packages of each feature that the run is sure to use are installed."""
    environment = scene.subject.environment
    if not environment.complete:
        return
    features = scene.subject.database.features.features
    first_signs: dict[str, Setting] = {}
    for name, sign in scene.signs.items():
        if sign.sure and name in features:
            for package in features[name].missing_from(environment.packages):
                first_signs.setdefault(package, sign)
    for package in sorted(first_signs):
        finding = scene.finding("run-package-missing", [first_signs[package]], package=package)
        yield replace(finding, packages=(package,), remedies=(Remedy(package, SpecifierSet(), install=True),))
