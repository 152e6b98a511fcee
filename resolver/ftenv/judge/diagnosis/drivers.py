"""Errors about the driver's age, worked out from CUDA's driver floors."""

from collections.abc import Iterator

from msgspec.structs import replace
from packaging.version import Version

from ftenv.core.finding import Finding, derived
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.diagnosis.gpus import install_commands
from ftenv.judge.evaluator.subject import Subject
from ftenv.judge.evaluator.torch import runnable

_TOO_OLD = r"driver on your system is too old \(found version (?P<major>\d{1,2})0(?P<minor>\d)0\)"
_INSUFFICIENT = r"CUDA driver version is insufficient for CUDA runtime version"
_REFUSED_IMAGE = r"unsatisfied condition: cuda ?>= ?(?P<cuda>\d{1,2}\.\d)"
_FROM_LOG = derived("the CUDA version in the log")


def drivers(case: Case) -> Iterator[Hypothesis]:
    """Yield a hypothesis if the log says that the driver is too old for torch, or for the container's image."""
    if hit := case.find(_TOO_OLD):
        supported = Version(f"{hit.match['major']}.{hit.match['minor']}")
        yield Hypothesis(_old_driver(supported, case), "certain", Basis.COMPUTED, hit.line)
    elif hit := case.find(_INSUFFICIENT):
        if case.target.driver_cuda is None:
            finding = _old_driver_of_unknown_version(case)
        else:
            finding = _old_driver(case.target.driver_cuda, case)
        yield Hypothesis(finding, "likely", Basis.COMPUTED, hit.line)

    if hit := case.find(_REFUSED_IMAGE):
        finding = _refused_image(Version(hit.match["cuda"]), case)
        yield Hypothesis(finding, "certain", Basis.COMPUTED, hit.line)


def _old_driver_of_unknown_version(case: Case) -> Finding:
    if evaluated := case.checked.get("driver-too-old"):
        return evaluated
    toolkits = case.database.hardware.toolkits
    floors = {toolkit.cuda.major: toolkit.floor for toolkit in toolkits}
    needs = ", ".join(f"CUDA {major} needs {floor}" for major, floor in sorted(floors.items()))
    return Finding(
        id="driver-too-old",
        severity="error",
        category="hardware",
        title="The NVIDIA driver is older than the CUDA runtime needs",
        cause=(
            f"torch or another library was built for a newer CUDA than the driver supports: {needs}. In a container "
            "that was started without --gpus, no driver gives the same message."
        ),
        fix="Upgrade the driver on the host, or install builds for an older CUDA, no later than nvidia-smi shows.",
        packages=("torch",),
        evidence=toolkits[-1].evidence,
    )


def _old_driver(supported: Version, case: Case) -> Finding:
    """Return the finding for a driver whose newest CUDA is `supported`."""
    # A driver runs any CUDA of its own major version, so the build is of a later one.
    torch_cuda = Subject(case.environment, case.target, case.database).torch_cuda
    if torch_cuda and torch_cuda.major > supported.major:
        needed = torch_cuda
        needed_text = str(needed)
    else:
        needed = Version(f"{supported.major + 1}.0")
        needed_text = f"{needed.major} or later"

    toolkit = case.database.hardware.toolkit(needed)
    upgrade = "the NVIDIA driver on the host"
    if toolkit:
        upgrade += f" to {toolkit.floor} or newer"
    fix = f"Upgrade {upgrade}"

    with_any_driver = runnable(replace(case.target, driver=None), case.database)
    builds = [build for build in with_any_driver if build.cuda and build.cuda.major <= supported.major]
    if builds:
        fix += f"; or install a torch built for CUDA {supported.major}: {install_commands(builds)}"

    return Finding(
        id="driver-too-old",
        severity="error",
        category="hardware",
        other_fix=f"upgrade {upgrade}",
        title=f"The driver supports only CUDA {supported}, and {case.named('torch')} is built for a newer CUDA",
        cause=(
            f"The build uses CUDA {needed_text}, which this driver cannot run, so torch finds no usable GPU. "
            "A container uses its host's driver."
        ),
        fix=f"{fix}.",
        packages=("torch",),
        evidence=toolkit.evidence if toolkit else (_FROM_LOG,),
    )


def _refused_image(cuda: Version, case: Case) -> Finding:
    toolkit = case.database.hardware.toolkit(cuda)
    if toolkit:
        fix = (
            f"Upgrade the host's NVIDIA driver to {toolkit.driver or toolkit.floor} or newer, or use an image for an "
            f"older CUDA. From driver {toolkit.floor}, -e NVIDIA_DISABLE_REQUIRE=1 skips the check and torch's wheels "
            "run."
        )
    else:
        fix = "Upgrade the host's NVIDIA driver, or use an image for an older CUDA."
    return Finding(
        id="image-needs-newer-driver",
        severity="error",
        category="container",
        title=f"The image asks for CUDA {cuda}, and the host's driver is older",
        cause=(
            "The container runtime compares the image's NVIDIA_REQUIRE_CUDA with the driver, and refuses to start it."
        ),
        fix=fix,
        evidence=toolkit.evidence if toolkit else (_FROM_LOG,),
    )
