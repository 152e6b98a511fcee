"""The machine on its own: whether its GPUs fit its driver and one another."""

from packaging.version import Version

from ftenv.core.finding import Finding, NotChecked, derived
from ftenv.judge.evaluator.subject import Results, Subject


def check_gpus(subject: Subject) -> Results:
    target, hardware = subject.target, subject.database.hardware
    for gpu in target.gpus or ():
        if gpu.capability is None:
            yield NotChecked(gpu.name, "its compute capability is not known; name it, as in --gpu sm_90")
    if len(target.models) > 1:
        cards = ", ".join(f"{name} ({capability})" for capability, name in sorted(target.models.items()))
        yield Finding(
            "gpus-mixed",
            "warning",
            "hardware",
            "the GPUs are of different architectures",
            f"{cards}. Every build must support them all, and the weakest sets the precision, the "
            "batch size and the pace of a distributed run.",
            "Choose cards of one kind with CUDA_VISIBLE_DEVICES.",
            evidence=(derived("the GPUs' compute capabilities"),),
        )
    # A driver that answered with a CUDA version is running these cards, whatever the tables say.
    if not target.driver or target.driver_cuda:
        return
    branch = Version(target.driver).major
    for capability, name in target.models.items():
        family, model = hardware.family(capability), hardware.gpu(name)
        if family and family.last_driver and branch > Version(family.last_driver).major:
            yield Finding(
                "driver-dropped-gpu",
                "error",
                "hardware",
                f"driver {branch} does not support {name}",
                f"The last driver branch for {family.name} GPUs is {family.last_driver}.",
                f"Use a driver of the {family.last_driver} branch.",
                evidence=family.evidence,
            )
        elif model and model.first_driver and branch < Version(model.first_driver).major:
            yield Finding(
                "driver-predates-gpu",
                "warning",
                "hardware",
                f"driver {branch} may not know {name}",
                f"The earliest driver known to name this GPU is {model.first_driver}.",
                f"Check the version with nvidia-smi; if the GPU is missing, install {model.first_driver} or newer.",
                evidence=model.evidence,
            )
