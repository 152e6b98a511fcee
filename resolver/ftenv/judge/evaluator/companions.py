"""Packages whose every release is compiled against one torch build: `companions` in packages.toml."""

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.finding import Finding, NotChecked, Remedy
from ftenv.core.versions import cuda_of, nearest, public
from ftenv.database.builds import CompanionBuild, Kernels
from ftenv.judge.evaluator.subject import Results, Subject, sm


def check_companions(subject: Subject) -> Results:
    torch = subject.version("torch")
    if torch is None:
        return
    for package, builds in subject.database.companions.items():
        version = subject.version(package)
        if version is None:
            continue
        release = public(version)
        build = next((build for build in builds if build.version == release), None)
        if build is None or torch.is_prerelease:
            yield NotChecked(f"{package} {version} against torch {torch}", "the pair is not in the database")
        elif public(torch) not in build.torch:
            yield _wrong_torch(package, build, torch, subject)
        else:
            yield from _check_cuda(package, build, subject)
            yield from _check_kernels(package, build, subject)


def _wrong_torch(package: str, build: CompanionBuild, torch: Version, subject: Subject) -> Finding:
    fitting = [other.version for other in subject.database.companions[package] if public(torch) in other.torch]
    replacement = nearest(build.version, fitting)
    remedies = []
    if replacement:
        reinstall = f"Install {package}=={replacement} from the same index as torch"
        remedies.append(Remedy(package, SpecifierSet(f"=={replacement}")))
    else:
        reinstall = f"Uninstall {package}"
    remedies.append(Remedy("torch", build.torch))
    return Finding(
        id=f"{package}-torch-mismatch",
        severity="error",
        category="version",
        title=f"{package} {build.version} was built for torch{build.torch}, not {torch}",
        cause=(
            f"Its compiled operators match only that torch, so they fail to load. Libraries that import {package} "
            "when it is installed then fail with errors that do not name it."
        ),
        fix=f"{reinstall}, or use torch{build.torch}.",
        packages=(package, "torch"),
        evidence=build.evidence,
        remedies=tuple(remedies),
        other_fix=f"uninstall {package}",
    )


def accepts(build: CompanionBuild, own_cuda: Version, torch_cuda: Version) -> bool:
    """Return whether the package, built for `own_cuda`, lets itself be imported beside a torch for `torch_cuda`."""
    if build.cuda_check == "major":
        return own_cuda.major == torch_cuda.major
    if build.cuda_check == "minor":
        return own_cuda.release[:2] == torch_cuda.release[:2]
    return True


def _check_cuda(package: str, build: CompanionBuild, subject: Subject) -> Results:
    if subject.is_default_wheel(package) and subject.arch == "x86_64":
        own_cuda = build.cuda
    else:
        own_cuda = cuda_of(subject.stated_variant(package))
    torch_cuda = subject.torch_cuda
    if not own_cuda or not torch_cuda or accepts(build, own_cuda, torch_cuda):
        return

    remedies = [Remedy(package, SpecifierSet(f"!={subject.version(package)}"))]
    torch_cudas = {torch.cuda for torch in subject.builds if torch.cuda}
    accepted_cudas = {cuda for cuda in torch_cudas if accepts(build, own_cuda, cuda)}
    accepted_torch = subject.default_torch_for(accepted_cudas)
    if accepted_torch:
        remedies.append(Remedy("torch", accepted_torch))

    compared = "major versions" if build.cuda_check == "major" else "versions"
    yield Finding(
        id=f"{package}-cuda-mismatch",
        severity="error",
        category="version",
        title=f"{package} {build.version} was built for CUDA {own_cuda}, and torch for {torch_cuda}",
        cause=f"Importing it raises an error unless the CUDA {compared} match.",
        fix=(
            f"Reinstall both as a pair: uv pip install --reinstall-package {package} {package} "
            f"torch=={subject.version('torch')} --torch-backend {subject.torch_variant}"
        ),
        packages=(package, "torch"),
        evidence=build.evidence,
        remedies=tuple(remedies),
        other_fix="",
    )


def _check_kernels(package: str, build: CompanionBuild, subject: Subject) -> Results:
    if not build.cuda or not build.sm:
        return
    kernels = Kernels(build.cuda, build.sm, build.ptx)
    for capability, name in subject.target.models.items():
        if not kernels.run_on(capability):
            yield Finding(
                id=f"{package}-gpu-unsupported",
                severity="warning",
                category="hardware",
                title=f"{package} {build.version} has no kernels for {name} ({sm(capability)})",
                cause=f"Its default wheel is built for {kernels.describe()}.",
                fix=f"Do without {package}, or build it with TORCH_CUDA_ARCH_LIST={capability}.",
                packages=(package,),
                evidence=build.evidence,
            )
