"""Packages compiled against torch: torchvision, torchaudio and xformers."""

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.finding import Finding, NotChecked, Remedy
from ftenv.core.versions import cuda_of, nearest, public
from ftenv.database.builds import CompanionBuild, Kernels
from ftenv.judge.evaluator.subject import Results, Subject, sm


def check_companions(subject: Subject) -> Results:
    torch = subject.version("torch")
    for package, builds in subject.database.companions.items():
        version = subject.version(package)
        if version is None or torch is None:
            continue
        build = next((build for build in builds if build.version == public(version)), None)
        if build is None or torch.is_prerelease:
            yield NotChecked(f"{package} {version} against torch {torch}", "the pair is not in the database")
        elif public(torch) not in build.torch:
            yield _wrong_torch(package, build, torch, subject)
        else:
            yield from _wrong_cuda(package, build, subject)
            yield from _missing_kernels(package, build, subject)


def _wrong_torch(package: str, build: CompanionBuild, torch: Version, subject: Subject) -> Finding:
    fitting = [other.version for other in subject.database.companions[package] if public(torch) in other.torch]
    match = nearest(build.version, fitting)
    reinstall = f"Install {package}=={match} from the same index as torch" if match else f"Uninstall {package}"
    return Finding(
        f"{package}-torch-mismatch",
        "error",
        "version",
        f"{package} {build.version} was built for torch{build.torch}, not {torch}",
        f"Its compiled operators match only that torch, so they fail to load. Libraries that import {package} "
        "when it is installed then fail with errors that do not name it.",
        f"{reinstall}, or use torch{build.torch}.",
        (package, "torch"),
        build.evidence,
        (*([Remedy(package, SpecifierSet(f"=={match}"))] if match else []), Remedy("torch", build.torch)),
    )


def _accepts(build: CompanionBuild, own: Version, torch_cuda: Version) -> bool:
    digits = {None: 0, "major": 1, "minor": 2}[build.cuda_check]
    return own.release[:digits] == torch_cuda.release[:digits]


def _wrong_cuda(package: str, build: CompanionBuild, subject: Subject) -> Results:
    own, torch_cuda = cuda_of(subject.stated_variant(package)), subject.torch_cuda
    if subject.is_default_wheel(package) and subject.arch == "x86_64":
        own = build.cuda
    if not own or not torch_cuda or _accepts(build, own, torch_cuda):
        return
    fitting = {torch.cuda for torch in subject.builds if torch.cuda and _accepts(build, own, torch.cuda)}
    torches = subject.default_torch_for(fitting)
    yield Finding(
        f"{package}-cuda-mismatch",
        "error",
        "version",
        f"{package} {build.version} was built for CUDA {own}, and torch for {torch_cuda}",
        f"Importing it raises an error unless the CUDA {'major ' * (build.cuda_check == 'major')}versions match.",
        f"Reinstall both as a pair: uv pip install --reinstall-package {package} {package} "
        f"torch=={subject.version('torch')} --torch-backend {subject.torch_variant}",
        (package, "torch"),
        build.evidence,
        (
            Remedy(package, SpecifierSet(f"!={subject.version(package)}")),
            *([Remedy("torch", torches)] if torches else []),
        ),
    )


def _missing_kernels(package: str, build: CompanionBuild, subject: Subject) -> Results:
    if not (build.cuda and build.sm):
        return
    kernels = Kernels(build.cuda, build.sm, build.ptx)
    for capability, name in subject.target.models.items():
        if not kernels.run_on(capability):
            yield Finding(
                f"{package}-gpu-unsupported",
                "warning",
                "hardware",
                f"{package} {build.version} has no kernels for {name} ({sm(capability)})",
                f"Its default wheel is built for {kernels.describe()}.",
                f"Do without {package}, or build it with TORCH_CUDA_ARCH_LIST={capability}.",
                (package,),
                build.evidence,
            )
