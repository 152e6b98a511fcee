"""Packages whose wheels hold their own CUDA kernels, such as vLLM: `engines` in packages.toml."""

from collections.abc import Iterator

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.finding import Evidence, Finding, NotChecked, Remedy, Severity, derived
from ftenv.core.target import Target
from ftenv.core.versions import cuda_of, pinned_version, variant_of
from ftenv.database.builds import EngineBuild, TorchBuild
from ftenv.database.hardware import Hardware
from ftenv.judge.evaluator.subject import Results, Subject, sm
from ftenv.judge.evaluator.torch import Obstacle


def check_engines(subject: Subject) -> Results:
    if subject.is_rocm:
        return
    for package in subject.database.packages.engines:
        version = subject.version(package)
        if version is None:
            continue
        builds = [build for build in subject.database.engine_builds(package) if build.arch == subject.arch]
        build = next((build for build in builds if version in build.versions), None)
        found: list[Obstacle] = []
        if build:
            features = subject.environment.features
            found += machine_obstacles(package, build, subject.target, subject.database.hardware, features)
            if subject.torch_build:
                found += torch_obstacles(package, build, subject.torch_build)
            else:
                yield NotChecked(f"{package} {version} against torch", "torch's build is not known")
        else:
            yield NotChecked(f"{package} {version}'s kernels", f"this {subject.arch} build is not in the database")
            found += _tag_against_torch(package, version, subject)
        for obstacle in found:
            yield _finding(package, version, obstacle)


def machine_obstacles(
    package: str, build: EngineBuild, target: Target, hardware: Hardware, features: frozenset[str]
) -> Iterator[Obstacle]:
    """Yield why the build cannot run on the target. Training may do without it, unless a feature bears its name."""
    severity: Severity = "error" if package in features else "warning"
    kernels = build.kernels
    for capability, name in target.models.items():
        if not kernels.run_on(capability):
            yield Obstacle(
                id=f"{package}-gpu-unsupported",
                reason=f"has no kernels for {name} ({sm(capability)})",
                cause=f'Its default wheel is built for {kernels.describe()}, so it finds "no kernel image" to run.',
                evidence=build.evidence,
                otherwise=f"build it with TORCH_CUDA_ARCH_LIST={capability}",
                severity=severity,
            )
    toolkit = hardware.out_of_reach(kernels.cuda, target)
    if toolkit and target.models:
        yield Obstacle(
            id=f"{package}-driver-too-old",
            reason=f"was built for CUDA {kernels.cuda.major}, which driver {target.driver} cannot run",
            cause=f"Its default wheel needs driver {toolkit.floor} or newer, whichever torch is beside it.",
            evidence=build.evidence + toolkit.evidence,
            otherwise=f"upgrade the driver to {toolkit.driver or toolkit.floor} or newer",
            severity=severity,
        )
    if target.glibc and target.glibc < build.glibc:
        yield Obstacle(
            id=f"{package}-glibc-too-old",
            reason=f"needs glibc {build.glibc}, and the target has {target.glibc}",
            cause="Its default wheel either does not install there, or its library does not load.",
            evidence=build.evidence,
            otherwise="use a newer distribution or container",
            severity=severity,
        )


def torch_obstacles(package: str, build: EngineBuild, torch: TorchBuild) -> Iterator[Obstacle]:
    """Yield why the build's library does not load beside this torch."""
    pinned = pinned_version(build.torch)
    uses_cxx = build.cxx11_abi is not None
    if torch.cuda and torch.cuda.major != build.kernels.cuda.major:
        yield _other_cuda(package, build.kernels.cuda, torch.cuda, build.evidence)
    elif uses_cxx and pinned and pinned.release[:2] != torch.version.release[:2]:
        yield _undefined_symbol(package, f"was built for torch {pinned}", build)
    elif uses_cxx and torch.cxx11_abi is not None and torch.cxx11_abi != build.cxx11_abi:
        yield _undefined_symbol(package, "was built for a torch with the other C++ ABI", build)


def _tag_against_torch(package: str, version: Version, subject: Subject) -> Iterator[Obstacle]:
    """A wheel from elsewhere than the default index may name its CUDA, as in 0.20.0+cu129."""
    own_cuda = cuda_of(variant_of(version))
    if own_cuda and subject.torch_cuda and own_cuda.major != subject.torch_cuda.major:
        yield _other_cuda(package, own_cuda, subject.torch_cuda, (derived(f"the build tag of {package} {version}"),))


def _other_cuda(package: str, own: Version, torchs: Version, evidence: tuple[Evidence, ...]) -> Obstacle:
    return Obstacle(
        id=f"{package}-cuda-mismatch",
        reason=f"was built for CUDA {own.major}, and torch for CUDA {torchs.major}",
        cause=(
            f"Its library needs libcudart.so.{own.major}, which this torch does not bring. "
            "A version without a tag such as +cu129 is taken to be the default wheel."
        ),
        evidence=evidence,
        otherwise=f"use a torch for CUDA {own.major}",
        category="version",
    )


def _undefined_symbol(package: str, reason: str, build: EngineBuild) -> Obstacle:
    return Obstacle(
        id=f"{package}-torch-mismatch",
        reason=reason,
        cause="Its library links against one torch build. With this one, it fails to load on an undefined symbol.",
        evidence=build.evidence,
        otherwise=f"use the default wheel of torch{build.torch}",
        category="version",
    )


def _finding(package: str, version: Version, obstacle: Obstacle) -> Finding:
    return Finding(
        id=obstacle.id,
        severity=obstacle.severity,
        category=obstacle.category,
        title=f"{package} {version} {obstacle.reason}",
        cause=obstacle.cause,
        fix=f"Use a release that fits, which `ftenv lock {package}` finds; or {obstacle.otherwise}.",
        packages=(package, "torch") if obstacle.category == "version" else (package,),
        evidence=obstacle.evidence,
        remedies=(Remedy(package, SpecifierSet(f"!={version}")),),
        other_fix=obstacle.otherwise,
    )
