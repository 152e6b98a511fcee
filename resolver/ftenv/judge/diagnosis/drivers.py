"""Errors about the driver's age, worked out from CUDA's driver floors."""

from collections.abc import Iterator

from msgspec.structs import replace
from packaging.version import Version

from ftenv.core.finding import Finding, derived
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.diagnosis.gpus import offers
from ftenv.judge.evaluator.subject import Subject
from ftenv.judge.evaluator.torch import runnable

_TOO_OLD = r"driver on your system is too old \(found version (\d{1,2})0(\d)0\)"
_INSUFFICIENT = r"CUDA driver version is insufficient for CUDA runtime version"
_REFUSED_IMAGE = r"unsatisfied condition: cuda ?>= ?(\d{1,2}\.\d)"


def drivers(case: Case) -> Iterator[Hypothesis]:
    if hit := case.find(_TOO_OLD):
        finding = _old_driver(Version(f"{hit.match[1]}.{hit.match[2]}"), case)
        yield Hypothesis(finding, "certain", Basis.COMPUTED, hit.line)
    elif hit := case.find(_INSUFFICIENT):
        yield Hypothesis(_old_driver(case.target.driver_cuda, case), "likely", Basis.COMPUTED, hit.line)
    if hit := case.find(_REFUSED_IMAGE):
        yield Hypothesis(_refused_image(Version(hit.match[1]), case), "certain", Basis.COMPUTED, hit.line)


def _old_driver(supported: Version | None, case: Case) -> Finding:
    """A driver runs any CUDA of its own major, so the build is of a later one."""
    hardware, built = case.database.hardware, Subject(case.environment, case.target, case.database).torch_cuda
    if supported is None:
        floors = {row.cuda.major: row.floor for row in hardware.toolkits}
        needs = ", ".join(f"CUDA {major} needs {floor}" for major, floor in sorted(floors.items()))
        return case.checked.get("driver-too-old") or Finding(
            "driver-too-old",
            "error",
            "hardware",
            "The NVIDIA driver is older than the CUDA runtime needs",
            f"torch or another library was built for a newer CUDA than the driver supports: {needs}. In a container "
            "that was started without --gpus, no driver gives the same message.",
            "Upgrade the driver on the host, or install builds for an older CUDA, no later than nvidia-smi shows.",
            ("torch",),
            hardware.toolkits[-1].evidence,
        )
    later = built if built and built.major > supported.major else Version(f"{supported.major + 1}.0")
    toolkit = hardware.toolkit(later)
    usable = runnable(replace(case.target, driver=None), case.database)
    builds = [build for build in usable if build.cuda and build.cuda.major <= supported.major]
    fix = f"Upgrade the NVIDIA driver on the host{f' to {toolkit.floor} or newer' if toolkit else ''}"
    return Finding(
        "driver-too-old",
        "error",
        "hardware",
        f"The driver supports only CUDA {supported}, and {case.named('torch')} is built for a newer CUDA",
        f"The build uses CUDA {later if later == built else f'{later.major} or later'}, which this driver cannot "
        "run, so torch finds no usable GPU. A container uses its host's driver.",
        f"{fix}; or install a torch built for CUDA {supported.major}: {offers(builds)}." if builds else f"{fix}.",
        ("torch",),
        toolkit.evidence if toolkit else (derived("the CUDA version in the log"),),
    )


def _refused_image(cuda: Version, case: Case) -> Finding:
    toolkit = case.database.hardware.toolkit(cuda)
    fix = f"Upgrade the host's NVIDIA driver{f' to {toolkit.driver or toolkit.floor} or newer' if toolkit else ''}"
    fix += ", or use an image for an older CUDA."
    if toolkit:
        fix += f" From driver {toolkit.floor}, -e NVIDIA_DISABLE_REQUIRE=1 skips the check and torch's wheels run."
    return Finding(
        "image-needs-newer-driver",
        "error",
        "container",
        f"The image asks for CUDA {cuda}, and the host's driver is older",
        "The container runtime compares the image's NVIDIA_REQUIRE_CUDA with the driver, and refuses to start it.",
        fix,
        evidence=toolkit.evidence if toolkit else (derived("the CUDA version in the log"),),
    )
