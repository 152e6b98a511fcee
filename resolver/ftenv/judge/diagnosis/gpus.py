"""Errors about a GPU's architecture, worked out from the tables of builds."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from packaging.version import Version

from ftenv.core.finding import Finding, derived
from ftenv.core.target import Gpu, Target
from ftenv.core.versions import public
from ftenv.database.builds import TorchBuild
from ftenv.judge.diagnosis.case import Case, Hit
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.judge.evaluator.subject import Subject
from ftenv.judge.evaluator.torch import obstacles, runnable

_UNSUPPORTED = (
    r"(?P<name>[A-Z][\w -]{1,60}) with CUDA capability sm_(?P<major>\d{1,2})(?P<minor>\d) is not compatible",
    r"Found GPU\d+ (?P<name>.{1,60}) which is of (?:cuda|compute) capability (?:\(CC\) )?(?P<major>\d+)\.(?P<minor>\d)",
    r"(?P<name>)CUDA capability sm_(?P<major>\d{1,2})(?P<minor>\d) is not compatible",
)
_SUPPORTED = r"supports CUDA capabilities ((?:(?:sm|compute)_\d+[af]? ?)+)"
_NO_KERNEL = r"no kernel image is available"
_EXTENSIONS = {
    "xformers": "xformers",  # before flash-attn, of which it holds a copy
    "flash-attn": "flash-att",
    "deepspeed": "deepspeed/ops",
    **{name: name for name in ("bitsandbytes", "flashinfer", "torchvision", "vllm", "apex", "mamba-ssm")},
}


def architectures(case: Case) -> Iterator[Hypothesis]:
    warning, error = case.find(*_UNSUPPORTED), case.find(_NO_KERNEL)
    capability = Version(f"{warning.match['major']}.{warning.match['minor']}") if warning else None
    # torch also warns of a minor version above its newest, though those kernels run on it.
    if warning and capability and not case.find(rf"\) - \({capability.major}\.[0-{capability.minor}]\)"):
        gpu = Gpu(re.sub(r".*(?=NVIDIA|Tesla)", "", warning.match["name"]) or "this GPU", capability)
        yield Hypothesis(_unsupported(gpu, case), "certain", Basis.COMPUTED, (error or warning).line)
    elif error:
        yield _no_kernel(error, case)


def _unsupported(gpu: Gpu, case: Case) -> Finding:
    """The same warning is given for a GPU that is too new for the build and for one that it has dropped."""
    assert gpu.capability
    hardware, target = case.database.hardware, replace(case.target, gpus=(gpu,))
    family, name = hardware.family(gpu.capability), f"sm_{gpu.capability.major}{gpu.capability.minor}"
    builds = runnable(target, case.database) or runnable(Target((gpu,), arch=target.arch), case.database)
    newest = max((each for each in case.database.torch if each.cuda), key=lambda each: each.version).kernels
    is_dropped = bool(family and family.last_cuda) and not (newest and newest.run_on(gpu.capability))
    listed = case.find(_SUPPORTED)
    cause = f"The installed build has {f'kernels for {listed.match[1].strip()}, and ' if listed else ''}none for {name}"
    cause += f", the {family.name} architecture" if family else ""
    if not builds:
        fix = f"No known torch build has kernels for it. Use another GPU, or build torch with {name}."
    elif is_dropped:
        cause += ", which newer builds have dropped"
        fix = f"Downgrade torch, or take a build for an older CUDA: {offers(builds)}."
    else:
        first = min(builds, key=lambda build: (public(build.version), build.cuda))
        cause += f". The oldest known build that runs on it is torch {public(first.version)} for CUDA {first.cuda}"
        fix = f"Install a torch built for CUDA {first.cuda} ({first.variant}) or later: {offers(builds)}."
    return Finding(
        "torch-gpu-unsupported",
        "error",
        "hardware",
        f"{case.named('torch')} {'no longer supports' if is_dropped else 'is too old for'} {gpu.name} ({name})",
        f"{cause}.",
        fix,
        ("torch",),
        builds[-1].evidence if builds else (derived("the compute capability in the log"),),
    )


def _no_kernel(hit: Hit, case: Case) -> Hypothesis:
    """Without torch's warning, the kernel may be an extension's."""
    frames = case.log.root.frames if case.log.root else ()
    places = " ".join([hit.match.string, *(frame.path for frame in frames[-3:])]).replace("_", "-")
    owner = next((name for name, sign in _EXTENSIONS.items() if sign in places), None)
    judged = case.checked.get("torch-gpu-unsupported") or case.checked.get(f"{owner}-gpu-unsupported")
    gpu = next((gpu for gpu in case.target.gpus or () if gpu.capability), None)
    if gpu and not (judged or owner or Subject(case.environment, case.target, case.database).torch_build):
        target = Target((gpu,), arch=case.target.arch)
        on_gpu = (build for build in case.database.torch_for(target.arch or "x86_64") if build.cuda)
        if any(obstacles(build, target, case.database.hardware) for build in on_gpu if build.is_default):
            judged = _unsupported(gpu, case)
    if judged:
        return Hypothesis(judged, "likely", Basis.COMPUTED, hit.line)
    return Hypothesis(_not_compiled(owner, gpu), "likely", Basis.GENERAL, hit.line)


def _not_compiled(owner: str | None, gpu: Gpu | None) -> Finding:
    culprit = owner or ("an extension" if gpu else "torch")
    capability = gpu.capability if gpu else "X.Y"
    fix = (
        f"Install a build of {culprit} for this compute capability, or rebuild it from source with "
        f"TORCH_CUDA_ARCH_LIST={capability}."
        if culprit != "torch"
        else "Compare torch.cuda.get_device_capability() with torch.cuda.get_arch_list(). A new GPU needs a torch "
        "built for a later CUDA, and an old one an earlier; run again with --gpu NAME for the exact build."
    )
    return Finding(
        "no-kernel-image",
        "error",
        "hardware",
        f"{culprit} was not compiled for the architecture of {gpu.name if gpu else 'this GPU'}",
        "The library has no kernels for the GPU's compute capability: the GPU is newer than the build, or so old "
        "that the build has dropped it.",
        fix,
        (owner or "torch",),
        (derived("the CUDA error, and the package in which it was raised"),),
    )


def offers(builds: Sequence[TorchBuild]) -> str:
    """The newest default wheel among `builds`, and the newest on PyTorch's index if that is newer."""
    default = max((build for build in builds if build.is_default), key=lambda build: build.version, default=None)
    newest = max(builds, key=lambda build: (public(build.version), build.is_default, build.version))
    ways = [f"pip install torch=={default.version} (CUDA {default.cuda})"] if default else []
    if not newest.is_default:
        ways.append(f"uv pip install torch=={public(newest.version)} --torch-backend {newest.variant}")
    return ", or ".join(ways)
