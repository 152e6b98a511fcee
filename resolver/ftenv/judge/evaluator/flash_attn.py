"""A prebuilt flash-attn wheel against torch. Its version's tag names the build that it was compiled for."""

import re

from packaging.specifiers import SpecifierSet

from ftenv.core.finding import Finding, Remedy, derived
from ftenv.core.versions import only
from ftenv.judge.evaluator.subject import Results, Subject

_TAG = re.compile(r"cu(?P<cuda>\d\d)\d?torch(?P<torch>\d\.\d+)(?:\.\d+)?(?:cxx11abi(?P<abi>true|false))?")


def check_flash_attn(subject: Subject) -> Results:
    version, torch = subject.version("flash-attn"), subject.version("torch")
    tag = _TAG.fullmatch(version.local or "") if version else None
    if not tag or torch is None:
        return
    build, cuda, series = subject.torch_build, subject.torch_cuda, SpecifierSet(f"=={tag['torch']}.*")
    abi = tag["abi"] and tag["abi"] == "true"
    if subject.releases["torch"] not in series:
        part, built, found = "torch", f"torch {tag['torch']}", f"torch {torch}"
    elif build and abi is not None and build.cxx11_abi not in (None, abi):
        part, built, found = "torch", f"cxx11abi{tag['abi'].upper()}", f"torch {torch}, which has the other C++ ABI"
    elif cuda and cuda.major != int(tag["cuda"]):
        part, built, found = "cuda", f"CUDA {tag['cuda']}", f"torch's CUDA {cuda}"
    else:
        return
    defaults = [each for each in subject.builds if each.is_default]
    fitting = {
        each.version
        for each in defaults
        if each.version in series and each.cuda and each.cuda.major == int(tag["cuda"])
        if abi in (None, each.cxx11_abi)
    }
    yield Finding(
        f"flash-attn-{part}-mismatch",
        "error",
        "version",
        f"this flash-attn wheel was built for {built}, not for {found}",
        "Its extension links against one torch build. With any other, the import fails on an undefined symbol "
        "or a missing CUDA library.",
        "Ask for flash-attn by name and version, and `ftenv lock` finds the wheel that fits or builds one.",
        ("flash-attn", "torch"),
        (derived(f"the build tag of flash-attn {version}"),),
        (
            *([Remedy("torch", only(fitting, (each.version for each in defaults)))] if fitting else []),
            Remedy("flash-attn", SpecifierSet(f"!={version}")),
        ),
    )
