"""Triton against torch, and its bundled assembler against the GPU and driver."""

from ftenv.core.finding import Finding, NotChecked, Remedy
from ftenv.core.versions import public
from ftenv.database.builds import TritonBuild
from ftenv.judge.evaluator.subject import Results, Subject, sm

_AT_RISK = "Eager training is unaffected; torch.compile, Liger and other Triton kernels fail."


def check_triton(subject: Subject) -> Results:
    torch, installed = subject.torch_build, subject.version("triton")
    paired = torch.triton if torch else None
    if torch and paired and installed and not paired.contains(installed, prereleases=True):
        yield Finding(
            "triton-torch-mismatch",
            "warning",
            "version",
            f"triton {installed} is not the one that torch {torch.version} pairs with",
            f"This torch requires triton{paired}; torch.compile generates code for that release.",
            f"pip install 'triton{paired}'",
            ("triton", "torch"),
            torch.evidence,
            (Remedy("triton", paired),),
        )
    if not subject.target.gpus:
        return
    if installed:
        builds = [build for build in subject.database.triton if build.version == public(installed)]
        if not builds:
            yield NotChecked(f"triton {installed}", "this release is not in the database")
    else:  # a partial list of pins leaves out the Triton that torch brings
        implied = paired and not subject.environment.complete
        builds = [build for build in subject.database.triton if implied and build.version in (paired or ())]
    if builds:
        yield from _assembler(builds[-1], subject)


def _assembler(triton: TritonBuild, subject: Subject) -> Results:
    target, hardware = subject.target, subject.database.hardware
    for capability, name in target.models.items():
        ptxas = triton.ptxas_for(capability)
        if not ptxas.knows(capability):
            yield Finding(
                "triton-gpu-unsupported",
                "warning",
                "hardware",
                f"triton {triton.version} cannot compile for {name} ({sm(capability)})",
                f"Its bundled ptxas, from CUDA {ptxas.cuda}, does not know {sm(capability)}. {_AT_RISK}",
                "Use a torch whose Triton knows this GPU, or set TRITON_PTXAS_PATH to a ptxas that does.",
                ("triton",),
                triton.evidence,
            )
        elif toolkit := hardware.out_of_reach(ptxas.cuda, target):
            yield Finding(
                "triton-driver-too-old",
                "warning",
                "hardware",
                f"driver {target.driver} cannot load what triton {triton.version} compiles",
                f"Its bundled ptxas is from CUDA {ptxas.cuda}, which needs driver {toolkit.floor}. {_AT_RISK}",
                f"Upgrade the driver to {toolkit.floor} or newer, or set TRITON_PTXAS_PATH to an older ptxas.",
                ("triton",),
                (*triton.evidence, *toolkit.evidence),
            )
