"""The machine on its own: whether its GPUs fit its driver and one another."""

from packaging.version import Version

from ftenv.core.finding import Finding, NotChecked, derived
from ftenv.core.target import Target
from ftenv.judge.evaluator.subject import Results, Subject


def check_gpus(subject: Subject) -> Results:
    if subject.is_rocm:
        return
    target = subject.target
    for gpu in target.gpus or ():
        if gpu.capability is None:
            yield NotChecked(gpu.name, "its compute capability is not known; name it, as in --gpu sm_90")
    if len(target.models) > 1:
        yield _mixed(target)
    # A driver that answered with a CUDA version is running these cards, whatever the tables say.
    if target.driver and not target.driver_cuda:
        yield from _check_driver_branch(Version(target.driver).major, subject)


def _mixed(target: Target) -> Finding:
    cards = ", ".join(f"{name} ({capability})" for capability, name in sorted(target.models.items()))
    return Finding(
        id="gpus-mixed",
        severity="warning",
        category="hardware",
        title="the GPUs are of different architectures",
        cause=(
            f"{cards}. Every build must support them all, and the weakest sets the precision, the "
            "batch size and the pace of a distributed run."
        ),
        fix="Choose cards of one kind with CUDA_VISIBLE_DEVICES.",
        evidence=(derived("the GPUs' compute capabilities"),),
    )


def _check_driver_branch(branch: int, subject: Subject) -> Results:
    hardware = subject.database.hardware
    for capability, name in subject.target.models.items():
        family = hardware.family(capability)
        model = hardware.gpu(name)
        if family and family.last_driver and branch > Version(family.last_driver).major:
            yield Finding(
                id="driver-dropped-gpu",
                severity="error",
                category="hardware",
                title=f"driver {branch} does not support {name}",
                cause=f"The last driver branch for {family.name} GPUs is {family.last_driver}.",
                fix=f"Use a driver of the {family.last_driver} branch.",
                evidence=family.evidence,
            )
        elif model and model.first_driver and branch < Version(model.first_driver).major:
            yield Finding(
                id="driver-predates-gpu",
                severity="warning",
                category="hardware",
                title=f"driver {branch} may not know {name}",
                cause=f"The earliest driver known to name this GPU is {model.first_driver}.",
                fix=f"Check the version with nvidia-smi; if the GPU is missing, install {model.first_driver} or newer.",
                evidence=model.evidence,
            )
