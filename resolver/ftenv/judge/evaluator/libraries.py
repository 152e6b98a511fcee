"""Are the CUDA libraries that torch loads the ones that its wheels brought?"""

import re
from collections import defaultdict
from collections.abc import Iterable

from packaging.version import Version

from ftenv.core.finding import Finding, Severity, derived, reported
from ftenv.core.installation import Damage, Shadow
from ftenv.judge.evaluator.requirements import needed_by
from ftenv.judge.evaluator.subject import Results, Subject

# Each CUDA major's wheel of these puts a library of the same name in the same folder.
_SHARED = re.compile(r"nvidia-(?P<library>nccl|cudnn|cusparselt|nvshmem)-cu\d+")
_JIT_LINKER = "libnvJitLink"
_LOADER = derived("the libraries' RPATH and RUNPATH, and what torch/__init__.py preloads")


def check_libraries(subject: Subject) -> Results:
    cuda = subject.torch_cuda
    if cuda is None:
        return
    twins = _twins(cuda, subject)
    installation = subject.environment.installation

    if installation and installation.damaged:
        torch_needs = needed_by(["torch"], subject)
        for name in sorted(installation.damaged.keys() & torch_needs):
            twin = twins.pop(name, None)  # the finding on the damage names it
            yield _damaged(name, installation.damaged[name], twin, subject)
    if twins:
        yield _mixed(twins, subject)
    if installation:
        yield from _check_shadows(installation.shadows, cuda, subject)


def _twins(cuda: Version, subject: Subject) -> dict[str, str]:
    """Return torch's wheels, each with another CUDA major's wheel of the same library."""
    packages = subject.environment.packages
    twins = {}
    for other in packages:
        match = _SHARED.fullmatch(other)
        if match is None:
            continue
        own = f"nvidia-{match['library']}-cu{cuda.major}"
        if own == other or own not in packages:
            continue
        library_majors = {version.major for version in (packages[own], packages[other]) if version}
        if len(library_majors) == 1:
            twins[own] = other
    return twins


def _reinstall_command(names: Iterable[str], subject: Subject) -> str:
    pins = " ".join(f"{name}=={subject.version(name)}" for name in names)
    return f"pip install --force-reinstall --no-deps {pins}"


def _damaged(name: str, damage: Damage, twin: str | None, subject: Subject) -> Finding:
    version = subject.version(name)
    severity: Severity = "warning"
    if damage.missing:
        severity = "error"
        state = "is missing"
        cause = "Uninstalling another CUDA major's wheel removes the files that the two share."
    elif twin:
        twin_version = subject.version(twin)
        if version and twin_version and twin_version < version:
            severity = "error"
        state = f"was overwritten by {twin} {twin_version}"
        cause = "Both wheels install this file, and the last one wins."
    else:
        state = "was replaced"
        cause = "Its size is not the one that the wheel recorded."

    fix = _reinstall_command([name], subject)
    wheels = [name]
    if twin:
        fix = f"pip uninstall {twin} && {fix}"
        wheels.append(twin)
    return Finding(
        id="cuda-library-damaged",
        severity=severity,
        category="version",
        title=f"{damage.file} of {name} {version} {state}",
        cause=f"{cause} torch fails to import if it cannot open the library, or finds a symbol undefined in it.",
        fix=fix,
        packages=(*wheels, "torch"),
        evidence=(derived(f"the RECORD of {name} {version}"),),
    )


def _mixed(twins: dict[str, str], subject: Subject) -> Finding:
    severity: Severity
    if subject.environment.installation is None:
        severity = "warning"
        state = "torch gets whichever came last"
    else:
        severity = "info"
        state = "torch's are intact, but uninstalling the others deletes them"
    pairs = ", ".join(f"{own} and {other}" for own, other in twins.items())
    others = " ".join(twins.values())
    return Finding(
        id="cuda-wheels-mixed",
        severity=severity,
        category="version",
        title=f"wheels for two CUDA majors are installed: {pairs}",
        cause=f"They write the same library files, and {state}.",
        fix=f"Unless another package needs them: pip uninstall {others} && {_reinstall_command(twins, subject)}",
        packages=(*twins, *twins.values(), "torch"),
        evidence=(reported("https://github.com/rwth-i6/returnn/issues/1802"),),
    )


def _check_shadows(shadows: Iterable[Shadow], cuda: Version, subject: Subject) -> Results:
    """Yield a finding for each folder on LD_LIBRARY_PATH whose libraries harmfully replace those of the wheels."""
    by_folder = defaultdict(list)
    for shadow in shadows:
        if not _is_harmless(shadow, cuda, subject):
            by_folder[shadow.folder].append(shadow)
    for folder, harmful in by_folder.items():
        yield _shadowed(folder, harmful, cuda)


def _is_harmless(shadow: Shadow, cuda: Version, subject: Subject) -> bool:
    """Return whether the library is known to do what the wheel's own would."""
    if shadow.version is None:
        return False
    if shadow.name.startswith(_JIT_LINKER):  # it keeps the symbols of earlier minors
        return shadow.version >= cuda

    library = re.sub(r"^lib|Lt\b|[_.-].*", "", shadow.name).lower()  # cublas for libcublasLt.so.12
    for stem in (f"nvidia-{library}", f"nvidia-cuda-{library}"):
        for wheel in (f"{stem}-cu{cuda.major}", stem):
            version = subject.version(wheel)
            if version and version.release[:2] == shadow.version.release[:2]:
                return True
    return False


def _shadowed(folder: str, shadows: list[Shadow], cuda: Version) -> Finding:
    old_linkers = [shadow for shadow in shadows if shadow.name.startswith(_JIT_LINKER) and shadow.version]
    severity: Severity
    if old_linkers:
        severity = "error"
        shown = old_linkers[0]
        outcome = f"It is older than torch's CUDA {cuda}, so the import fails with an undefined __nvJitLink symbol."
    else:
        severity = "warning"
        shown = shadows[0]
        outcome = "Libraries of different releases are then mixed, which can end in an undefined symbol."

    library = f"{shown.name} ({shown.version})" if shown.version else shown.name
    names = ", ".join(shadow.name for shadow in shadows)
    return Finding(
        id="cuda-library-shadowed",
        severity=severity,
        category="container",
        title=f"LD_LIBRARY_PATH makes torch load {library} from {folder}",
        cause=f"The loader looks there before the wheels' folders for {names}. {outcome}",
        fix=f"Remove {folder} from LD_LIBRARY_PATH; torch needs only the driver from outside its wheels.",
        packages=("torch",),
        evidence=(_LOADER, reported("https://github.com/pytorch/pytorch/issues/140797")),
    )
