"""Can this torch build run on this GPU, driver, glibc and Python? Computed from the tables."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.finding import Category, Evidence, Finding, NotChecked, Remedy, Severity, derived
from ftenv.core.target import Target
from ftenv.core.versions import minor, nearest, public, reaches
from ftenv.database.builds import TorchBuild
from ftenv.database.database import Database
from ftenv.database.hardware import Hardware
from ftenv.judge.evaluator.subject import Results, Subject, sm


class Obstacle(Struct, frozen=True):
    """One reason why a build does not run on a target."""

    id: str
    reason: str
    cause: str
    evidence: tuple[Evidence, ...]
    otherwise: str = ""
    """A fix that keeps the build."""
    severity: Severity = "error"
    category: Category = "hardware"


def obstacles(build: TorchBuild, target: Target, hardware: Hardware) -> list[Obstacle]:
    if build.cuda:
        found = [*_kernels(build, target, hardware), *_driver(build.cuda, target, hardware)]
    else:
        found = [*_no_cuda(f"the default {build.arch} wheel", target, build.evidence)]
    if build.glibc and target.glibc and target.glibc < build.glibc:
        found.append(
            Obstacle(
                "torch-glibc-too-old",
                f"it needs glibc {build.glibc}, and the target has {target.glibc}",
                "Its libraries use symbols that this system's C library lacks, so it cannot be loaded.",
                build.evidence,
                "use a newer distribution or container",
            )
        )
    if target.python and minor(target.python) not in build.python:
        found.append(
            Obstacle(
                "torch-python-unsupported",
                f"it has no wheel for Python {minor(target.python)}",
                f"Its wheels are for Python {build.python}.",
                build.evidence,
                "use a Python in that range",
                category="version",
            )
        )
    return found


def runnable(target: Target, database: Database) -> list[TorchBuild]:
    builds = database.torch_for(target.arch or "x86_64")
    return [build for build in builds if not obstacles(build, target, database.hardware)]


def with_assumed_driver(target: Target, hardware: Hardware) -> Target:
    """`target`, with a driver to plan for if none is known.

    That is the floor of the previous CUDA major, which nearly every machine in service meets,
    or the last driver for GPUs that were dropped before it.
    """
    if not target.gpus or target.driver:
        return target
    previous = max(row.cuda.major for row in hardware.toolkits) - 1
    floor = max((row.floor for row in hardware.toolkits if row.cuda.major == previous), key=Version)
    return replace(target, driver=min([floor, *_last_drivers(target, hardware)], key=Version))


def _last_drivers(target: Target, hardware: Hardware) -> list[str]:
    """The final driver branch of each GPU whose support has ended."""
    return [family.last_driver for family in map(hardware.family, target.models) if family and family.last_driver]


def check_torch(subject: Subject) -> Results:
    version, build, variant = subject.version("torch"), subject.torch_build, subject.torch_variant
    target, hardware = subject.target, subject.database.hardware
    if version is None:
        if "torch" in subject.environment.packages or not subject.environment.complete:
            yield NotChecked("torch against the GPU", "torch's version is not known")
        else:
            yield _not_installed()
        return
    if build:
        found = obstacles(build, target, hardware)
    elif variant and not subject.torch_cuda:
        found = [*_no_cuda(f"the {variant} build", target, (derived(f"the build tag of torch {version}"),))]
    else:
        found = [*_driver(subject.torch_cuda, target, hardware)] if subject.torch_cuda else []
        found += _dropped(subject.torch_cuda, target, hardware) if subject.torch_cuda else []
        yield NotChecked(f"torch {version}", f"this {subject.arch} build is not in the database")
    yield from (_finding(obstacle, version, subject) for obstacle in found)
    if target.gpus is None:
        yield NotChecked("torch against the GPU", "the GPU is not known; name it with --gpu and --driver")
    elif target.gpus and subject.torch_cuda and not found:
        yield from _driver_margin(subject, version, subject.torch_cuda)


def _no_cuda(wheel: str, target: Target, evidence: tuple[Evidence, ...]) -> Iterator[Obstacle]:
    if target.gpus:
        cause = f"torch.cuda.is_available() is False, so the {target.gpus[0].name} stays idle."
        yield Obstacle("torch-without-cuda", f"{wheel} has no CUDA support", cause, evidence)


def _kernels(build: TorchBuild, target: Target, hardware: Hardware) -> Iterator[Obstacle]:
    kernels = build.kernels
    for capability, name in target.models.items():
        if kernels is None or kernels.run_natively_on(capability):
            continue
        family = hardware.family(capability)
        cause = (
            f"The build has kernels for {kernels.describe()}, none of which runs on compute capability "
            f"{capability}{f' ({family.name})' if family else ''}."
        )
        toolkit = hardware.toolkit(kernels.cuda)
        old = toolkit and toolkit.driver and target.driver and not reaches(target.driver, toolkit.driver)
        compiles = kernels.can_be_compiled_for(capability) and not old
        if compiles:
            cause += " The driver must compile its PTX at start-up, and libraries without PTX still fail."
        else:
            cause += ' The first CUDA operation fails with "no kernel image is available".'
        yield Obstacle(
            "torch-gpu-unsupported",
            f"its CUDA {kernels.cuda} build has no kernels for {name} ({sm(capability)})",
            cause,
            build.evidence,
            severity="warning" if compiles else "error",
        )


def _dropped(cuda: Version, target: Target, hardware: Hardware) -> Iterator[Obstacle]:
    """What can be said of a build whose own architectures are not known."""
    for capability, name in target.models.items():
        family = hardware.family(capability)
        if family and family.last_cuda and cuda.major > family.last_cuda.major:
            reason = f"CUDA {cuda.major} cannot target {name} ({sm(capability)})"
            cause = f"Support for {family.name} ends with CUDA {family.last_cuda.major}."
            yield Obstacle("torch-gpu-unsupported", reason, cause, family.evidence)


def _driver(cuda: Version, target: Target, hardware: Hardware) -> Iterator[Obstacle]:
    toolkit = hardware.out_of_reach(cuda, target)
    if toolkit is None or target.driver is None or target.gpus == ():
        return
    can_upgrade = all(reaches(last, toolkit.floor) for last in _last_drivers(target, hardware))
    yield Obstacle(
        "driver-too-old",
        f"driver {Version(target.driver).major} cannot run CUDA {cuda.major}",
        f"The build uses CUDA {cuda}, which needs driver {toolkit.floor} or newer; the target has "
        f"{target.driver}. torch finds no usable GPU.",
        toolkit.evidence,
        f"upgrade the driver to {toolkit.driver or toolkit.floor} or newer" if can_upgrade else "",
    )


def _driver_margin(subject: Subject, version: Version, cuda: Version) -> Results:
    target, hardware = subject.target, subject.database.hardware
    toolkit = hardware.toolkit(cuda)
    if toolkit is None:
        yield NotChecked("the driver", f"CUDA {cuda} is not in the database")
    elif target.driver is None:
        yield NotChecked("the driver", f"CUDA {cuda} needs {toolkit.floor} or newer; name yours with --driver")
    elif toolkit.driver and not reaches(target.driver, toolkit.driver):
        yield Finding(
            "driver-minor-compatibility",
            "info",
            "hardware",
            f"driver {target.driver} runs CUDA {cuda} in compatibility mode",
            f"The precompiled kernels of torch {version} run. An extension that leaves the driver to "
            f"compile CUDA {cuda} PTX does not.",
            f"Nothing, unless you see an unsupported PTX version: then upgrade to driver {toolkit.driver}.",
            ("torch",),
            toolkit.evidence,
        )


def _finding(obstacle: Obstacle, version: Version, subject: Subject) -> Finding:
    return Finding(
        obstacle.id,
        obstacle.severity,
        obstacle.category,
        f"torch {version}: {obstacle.reason}",
        obstacle.cause,
        _fix(version, subject, obstacle.otherwise),
        ("torch",),
        obstacle.evidence,
        # A tagged build can come from any index of the user's, beside one that works.
        (Remedy("torch", SpecifierSet(f"!={version}")),) if version.local else (),
    )


def _fix(version: Version, subject: Subject, otherwise: str) -> str:
    """Names the nearest default wheel that runs, and a build from PyTorch's index if that is nearer."""
    working = runnable(subject.target, subject.database)
    default = nearest(version, (build.version for build in working if build.is_default))
    release = nearest(version, (public(build.version) for build in working))
    ways = []
    if default:
        ways.append(f"use torch {default}, the nearest default wheel that runs here (pip install torch=={default})")
    if release and release != default:
        build = max((build for build in working if public(build.version) == release), key=lambda b: b.version)
        command = f"uv pip install torch=={release} --torch-backend {build.variant}"
        ways.append(f"use torch {build.version} from PyTorch's index ({command})")
    text = "; or ".join(filter(None, [*ways, otherwise])) or "no known torch build runs on this target"
    return f"{text[0].upper()}{text[1:]}."


def _not_installed() -> Finding:
    return Finding(
        "torch-not-installed",
        "error",
        "version",
        "torch is not installed",
        "Nothing can train in this environment.",
        "Run `ftenv lock` and `ftenv sync`, or name another environment with --python.",
        ("torch",),
        (derived("the environment's installed packages"),),
    )
