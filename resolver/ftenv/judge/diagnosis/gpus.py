"""Errors about a GPU's architecture, worked out from the tables of builds."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from packaging.version import Version

from ftenv.core.finding import Finding, derived
from ftenv.core.target import Gpu, Target
from ftenv.core.versions import public
from ftenv.database.builds import TorchBuild
from ftenv.database.database import Database
from ftenv.database.extensions import read_extensions
from ftenv.judge.diagnosis.case import Case, Hit
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.evaluator.subject import Subject
from ftenv.judge.evaluator.torch import obstacles, runnable

_UNSUPPORTED = (
    r"(?P<name>[A-Z][\w -]{1,60}) with CUDA capability sm_(?P<major>\d{1,2})(?P<minor>\d) is not compatible",
    r"Found GPU\d+ (?P<name>.{1,60}) which is of (?:cuda|compute) capability (?:\(CC\) )?(?P<major>\d+)\.(?P<minor>\d)",
    r"(?P<name>)CUDA capability sm_(?P<major>\d{1,2})(?P<minor>\d) is not compatible",
)
_SUPPORTED = r"supports CUDA capabilities (?P<architectures>(?:(?:sm|compute)_\d+[af]? ?)+)"
_NO_KERNEL = r"no kernel image is available"
_BEFORE_GPU_NAME = re.compile(r".*(?=NVIDIA|Tesla)")


def architectures(case: Case) -> Iterator[Hypothesis]:
    """Yield a hypothesis if the log shows that torch or an extension has no kernels for the GPU."""
    warning = case.find(*_UNSUPPORTED)
    error = case.find(_NO_KERNEL)
    if warning:
        capability = Version(f"{warning.match['major']}.{warning.match['minor']}")
        if not _is_harmless(capability, case):
            name = _BEFORE_GPU_NAME.sub("", warning.match["name"]) or "this GPU"
            finding = _unsupported(Gpu(name, capability), case)
            line = error.line if error else warning.line
            yield Hypothesis(finding, "certain", Basis.COMPUTED, line)
            return
    if error:
        yield _no_kernel(error, case)


def _is_harmless(capability: Version, case: Case) -> bool:
    """Return whether torch only warns of a minor version above its newest, on which those kernels do run."""
    end_of_range = rf"\) - \({capability.major}\.[0-{capability.minor}]\)"
    return case.find(end_of_range) is not None


def _unsupported(gpu: Gpu, case: Case) -> Finding:
    """Return the finding that torch does not support `gpu`.

    torch gives the same warning for a GPU that is too new for the build and for one that it has dropped.
    """
    assert gpu.capability
    database = case.database
    architecture = f"sm_{gpu.capability.major}{gpu.capability.minor}"
    is_dropped = _is_dropped(gpu.capability, database)
    builds = runnable(replace(case.target, gpus=(gpu,)), database)
    if not builds:
        builds = runnable(Target((gpu,), arch=case.target.arch), database)

    cause = "The installed build has "
    if listed := case.find(_SUPPORTED):
        cause += f"kernels for {listed.match['architectures'].strip()}, and "
    cause += f"none for {architecture}"
    if family := database.hardware.family(gpu.capability):
        cause += f", the {family.name} architecture"

    if not builds:
        fix = f"No known torch build has kernels for it. Use another GPU, or build torch with {architecture}."
    elif is_dropped:
        cause += ", which newer builds have dropped"
        fix = f"Downgrade torch, or take a build for an older CUDA: {install_commands(builds)}."
    else:
        oldest = min(builds, key=lambda build: (public(build.version), build.cuda))
        cause += f". The oldest known build that runs on it is torch {public(oldest.version)} for CUDA {oldest.cuda}"
        fix = f"Install a torch built for CUDA {oldest.cuda} ({oldest.variant}) or later: {install_commands(builds)}."

    relation = "no longer supports" if is_dropped else "is too old for"
    return Finding(
        id="torch-gpu-unsupported",
        severity="error",
        category="hardware",
        title=f"{case.named('torch')} {relation} {gpu.name} ({architecture})",
        cause=f"{cause}.",
        fix=fix,
        packages=("torch",),
        evidence=builds[-1].evidence if builds else (derived("the compute capability in the log"),),
        other_fix="",
    )


def _is_dropped(capability: Version, database: Database) -> bool:
    """Return whether both CUDA and the newest torch build have stopped supporting this capability."""
    family = database.hardware.family(capability)
    if not family or not family.last_cuda:
        return False
    cuda_builds = [build for build in database.torch if build.cuda]
    newest = max(cuda_builds, key=lambda build: build.version)
    return not (newest.kernels and newest.kernels.run_on(capability))


def _no_kernel(error: Hit, case: Case) -> Hypothesis:
    """Return the hypothesis for a missing kernel. Without torch's warning, the kernel may be an extension's."""
    extension = _kernel_owner(error, case)
    gpu = _first_known_gpu(case.target)

    finding = case.checked.get("torch-gpu-unsupported")
    if not finding and extension:
        finding = case.checked.get(f"{extension}-gpu-unsupported")
    if not finding and not extension and gpu and _torch_may_lack(gpu, case):
        finding = _unsupported(gpu, case)

    if finding:
        return Hypothesis(finding, "likely", Basis.COMPUTED, error.line)
    return Hypothesis(_not_compiled(extension, gpu), "likely", Basis.GENERAL, error.line)


def _kernel_owner(error: Hit, case: Case) -> str | None:
    """Return the extension that the error's line or the last frames name."""
    frames = case.log.root.frames if case.log.root else ()
    paths = [frame.path for frame in frames[-3:]]
    text = " ".join([error.match.string, *paths]).replace("_", "-")

    markers = dict(read_extensions(case.database.folders).kernels.markers)
    for package in case.database.packages.compiled:
        markers.setdefault(package, package)
    for package, marker in markers.items():
        if marker.replace("_", "-") in text:
            return package
    return None


def _first_known_gpu(target: Target) -> Gpu | None:
    for gpu in target.gpus or ():
        if gpu.capability:
            return gpu
    return None


def _torch_may_lack(gpu: Gpu, case: Case) -> bool:
    """Return whether the installed torch build is unknown, and some default wheel cannot run on `gpu`."""
    if Subject(case.environment, case.target, case.database).torch_build:
        return False
    target = Target((gpu,), arch=case.target.arch)
    for build in case.database.torch_for(target.arch or "x86_64"):
        if build.cuda and build.is_default and obstacles(build, target, case.database.hardware):
            return True
    return False


def _not_compiled(extension: str | None, gpu: Gpu | None) -> Finding:
    if extension or gpu:
        culprit = extension or "an extension"
        capability = gpu.capability if gpu else "X.Y"
        fix = (
            f"Install a build of {culprit} for this compute capability, or rebuild it from source with "
            f"TORCH_CUDA_ARCH_LIST={capability}."
        )
    else:
        culprit = "torch"
        fix = (
            "Compare torch.cuda.get_device_capability() with torch.cuda.get_arch_list(). A new GPU needs a torch "
            "built for a later CUDA, and an old one an earlier; run again with --gpu NAME for the exact build."
        )
    gpu_name = gpu.name if gpu else "this GPU"
    return Finding(
        id="no-kernel-image",
        severity="error",
        category="hardware",
        title=f"{culprit} was not compiled for the architecture of {gpu_name}",
        cause=(
            "The library has no kernels for the GPU's compute capability: the GPU is newer than the build, or so old "
            "that the build has dropped it."
        ),
        fix=fix,
        packages=(extension or "torch",),
        evidence=(derived("the CUDA error, and the package in which it was raised"),),
    )


def install_commands(builds: Sequence[TorchBuild]) -> str:
    """Return how to install the newest default wheel in `builds`, and the newest on PyTorch's index if it is newer."""
    commands = []
    defaults = [build for build in builds if build.is_default]
    if defaults:
        default = max(defaults, key=lambda build: build.version)
        commands.append(f"pip install torch=={default.version} (CUDA {default.cuda})")
    newest = max(builds, key=lambda build: (public(build.version), build.is_default, build.version))
    if not newest.is_default:
        commands.append(f"uv pip install torch=={public(newest.version)} --torch-backend {newest.variant}")
    return ", or ".join(commands)
