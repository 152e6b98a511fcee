"""Does bitsandbytes ship a library for torch's CUDA version, with kernels for this GPU?"""

from collections.abc import Collection
from typing import NamedTuple

from packaging.version import Version

from ftenv.core.finding import Finding, NotChecked, Remedy, Severity
from ftenv.core.target import Target
from ftenv.core.versions import nearest, public, specifier_for
from ftenv.database.builds import BitsandbytesBuild
from ftenv.judge.evaluator.subject import Results, Subject, sm


class BitsandbytesFault(NamedTuple):
    id: str
    severity: Severity
    text: str
    """What follows the package's name in a title."""


def bitsandbytes_fault(
    build: BitsandbytesBuild, cuda: Version, target: Target, features: Collection[str]
) -> BitsandbytesFault | None:
    """Return what keeps the build from working beside a torch for `cuda`, on some GPU of the target."""
    library = build.library_for(cuda)
    if library is None:
        severity: Severity = "warning" if target.gpus == () else "error"
        text = f"has no library for torch's CUDA {cuda}"
        return BitsandbytesFault("bitsandbytes-cuda-library-missing", severity, text)
    for capability, gpu in target.models.items():
        if not library.run_on(capability):
            severity = "error" if "qlora" in features else "warning"
            text = f"has no kernels for {gpu} ({sm(capability)})"
            return BitsandbytesFault("bitsandbytes-gpu-unsupported", severity, text)
    return None


def check_bitsandbytes(subject: Subject) -> Results:
    version = subject.version("bitsandbytes")
    cuda = subject.torch_cuda
    if version is None or cuda is None:
        return
    build = _builds_by_release(subject).get(public(version))
    if build is None:
        yield NotChecked(f"bitsandbytes {version}", f"no {subject.arch} wheel of it is in the database")
        return
    fault = bitsandbytes_fault(build, cuda, subject.target, subject.environment.features)
    if fault is None:
        return

    fix, remedies = _ways_out(version, build, cuda, subject)
    library = build.library_for(cuda)
    if library is None:
        shipped = ", ".join(str(each.cuda) for each in build.libraries)
        yield Finding(
            id=fault.id,
            severity=fault.severity,
            category="version",
            title=f"bitsandbytes {version} {fault.text}",
            cause=(
                f"It ships libraries for CUDA {shipped}, and loads only the one that matches torch. On a GPU, "
                "quantization and 8-bit optimizers fail, and in older releases so does the import."
            ),
            fix=fix,
            packages=("bitsandbytes", "torch"),
            evidence=build.evidence,
            remedies=remedies,
            other_fix="",
        )
        return

    yield Finding(
        id=fault.id,
        severity=fault.severity,
        category="hardware",
        title=f"bitsandbytes {version} {fault.text}",
        cause=(
            f"Its CUDA {library.cuda} library is built for {library.describe()}, so quantization and 8-bit "
            "optimizers fail on this GPU."
        ),
        fix=fix,
        packages=("bitsandbytes",),
        evidence=build.evidence,
        remedies=remedies,
        other_fix="",
    )


def _builds_by_release(subject: Subject) -> dict[Version, BitsandbytesBuild]:
    """Return the build of each release that has a wheel for the target's CPU architecture."""
    builds = {}
    for build in subject.database.bitsandbytes:
        if build.arch == subject.arch:
            for release in build.versions:
                builds[release] = build
    return builds


def _works(build: BitsandbytesBuild, cuda: Version, subject: Subject) -> bool:
    """Return whether the build has a library for `cuda` that runs on every GPU of the target."""
    return bitsandbytes_fault(build, cuda, subject.target, subject.environment.features) is None


def _ways_out(
    version: Version, build: BitsandbytesBuild, cuda: Version, subject: Subject
) -> tuple[str, tuple[Remedy, ...]]:
    """Return the fix and its remedies: another bitsandbytes, or a torch for another CUDA."""
    remedies = []
    builds = _builds_by_release(subject)
    working_releases = {release for release, other in builds.items() if _works(other, cuda, subject)}
    if working_releases:
        fix = f"pip install bitsandbytes=={nearest(version, working_releases)}"
        remedies.append(Remedy("bitsandbytes", specifier_for(working_releases, builds)))
    else:
        fix = "Do without bitsandbytes"

    torch_cudas = {torch.cuda for torch in subject.builds if torch.cuda}
    working_cudas = {other for other in torch_cudas if _works(build, other, subject)}
    if working_cudas:
        listed = ", ".join(str(other) for other in sorted(working_cudas))
        fix += f", or use a torch built for CUDA {listed}."
    working_torch = subject.default_torch_for(working_cudas)
    if working_torch:
        remedies.append(Remedy("torch", working_torch))
    return fix, tuple(remedies)
