"""Triton against torch, and its bundled assembler against the GPU and driver."""

from ftenv.core.finding import Finding, NotChecked, Remedy
from ftenv.core.versions import public
from ftenv.database.builds import TritonBuild
from ftenv.judge.evaluator.subject import Results, Subject, sm

_AT_RISK = "Eager training is unaffected; torch.compile, Liger and other Triton kernels fail."


def check_triton(subject: Subject) -> Results:
    yield from _check_pairing(subject)
    if not subject.target.gpus:
        return
    installed = subject.version("triton")
    if installed:
        builds = [build for build in subject.database.triton if build.version == public(installed)]
        if not builds:
            yield NotChecked(f"triton {installed}", "this release is not in the database")
    else:
        builds = _implied_builds(subject)
    if builds:
        yield from _check_assembler(builds[-1], subject)


def _check_pairing(subject: Subject) -> Results:
    torch = subject.torch_build
    installed = subject.version("triton")
    if not torch or not torch.triton or not installed:
        return
    if torch.triton.contains(installed, prereleases=True):
        return
    yield Finding(
        id="triton-torch-mismatch",
        severity="warning",
        category="version",
        title=f"triton {installed} is not the one that torch {torch.version} pairs with",
        cause=f"This torch requires triton{torch.triton}; torch.compile generates code for that release.",
        fix=f"pip install 'triton{torch.triton}'",
        packages=("triton", "torch"),
        evidence=torch.evidence,
        remedies=(Remedy("triton", torch.triton),),
        other_fix="",
    )


def _implied_builds(subject: Subject) -> list[TritonBuild]:
    """Return the Tritons that torch may have brought, which a partial list of pins leaves out."""
    torch = subject.torch_build
    if subject.environment.complete or not torch or not torch.triton:
        return []
    return [build for build in subject.database.triton if build.version in torch.triton]


def _check_assembler(triton: TritonBuild, subject: Subject) -> Results:
    target = subject.target
    for capability, name in target.models.items():
        ptxas = triton.ptxas_for(capability)
        if not ptxas.knows(capability):
            yield Finding(
                id="triton-gpu-unsupported",
                severity="warning",
                category="hardware",
                title=f"triton {triton.version} cannot compile for {name} ({sm(capability)})",
                cause=f"Its bundled ptxas, from CUDA {ptxas.cuda}, does not know {sm(capability)}. {_AT_RISK}",
                fix="Use a torch whose Triton knows this GPU, or set TRITON_PTXAS_PATH to a ptxas that does.",
                packages=("triton",),
                evidence=triton.evidence,
            )
        elif toolkit := subject.database.hardware.out_of_reach(ptxas.cuda, target):
            yield Finding(
                id="triton-driver-too-old",
                severity="warning",
                category="hardware",
                title=f"driver {target.driver} cannot load what triton {triton.version} compiles",
                cause=f"Its bundled ptxas is from CUDA {ptxas.cuda}, which needs driver {toolkit.floor}. {_AT_RISK}",
                fix=f"Upgrade the driver to {toolkit.floor} or newer, or set TRITON_PTXAS_PATH to an older ptxas.",
                packages=("triton",),
                evidence=triton.evidence + toolkit.evidence,
            )
