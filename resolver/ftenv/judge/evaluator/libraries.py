"""Are the CUDA libraries that torch loads the ones that its wheels brought?"""

import re
from collections import defaultdict
from collections.abc import Iterable

from packaging.version import Version

from ftenv.core.finding import Finding, derived, reported
from ftenv.core.installation import Damage, Shadow
from ftenv.judge.evaluator.requirements import needed_by
from ftenv.judge.evaluator.subject import Results, Subject

# Each CUDA major's wheel of these puts a library of the same name in the same folder.
_SHARED = re.compile(r"nvidia-(nccl|cudnn|cusparselt|nvshmem)-cu(\d+)")
_LOADER = derived("the libraries' RPATH and RUNPATH, and what torch/__init__.py preloads")


def check_libraries(subject: Subject) -> Results:
    installation, cuda = subject.environment.installation, subject.torch_cuda
    if cuda is None:
        return
    twins = _twins(cuda, subject)
    damaged = installation.damaged if installation else {}
    for name in sorted(damaged.keys() & needed_by(["torch"], subject)) if damaged else ():
        yield _damaged(name, damaged[name], twins.pop(name, None), subject)
    if twins:
        yield _mixed(twins, subject)
    by_folder = defaultdict(list)
    for shadow in installation.shadows if installation else ():
        if not _is_harmless(shadow, cuda, subject):
            by_folder[shadow.folder].append(shadow)
    yield from (_shadowed(folder, shadows, cuda) for folder, shadows in by_folder.items())


def _twins(cuda: Version, subject: Subject) -> dict[str, str]:
    """torch's wheels, each with another CUDA major's wheel of the same library."""
    found, packages = {}, subject.environment.packages
    for other in filter(None, map(_SHARED.fullmatch, packages)):
        own = f"nvidia-{other[1]}-cu{cuda.major}"
        majors = {version.major for version in (packages.get(own), packages[other[0]]) if version}
        if own != other[0] and own in packages and len(majors) == 1:
            found[own] = other[0]
    return found


def _reinstall(names: Iterable[str], subject: Subject) -> str:
    return f"pip install --force-reinstall --no-deps {' '.join(f'{name}=={subject.version(name)}' for name in names)}"


def _damaged(name: str, damage: Damage, twin: str | None, subject: Subject) -> Finding:
    own, other = subject.version(name), subject.version(twin or "")
    if damage.missing:
        title, cause = "is missing", "Uninstalling another CUDA major's wheel removes the files that the two share."
    elif twin:
        title, cause = f"was overwritten by {twin} {other}", "Both wheels install this file, and the last one wins."
    else:
        title, cause = "was replaced", "Its size is not the one that the wheel recorded."
    return Finding(
        "cuda-library-damaged",
        "error" if damage.missing or (own and other and other < own) else "warning",
        "version",
        f"{damage.file} of {name} {own} {title}",
        f"{cause} torch fails to import if it cannot open the library, or finds a symbol undefined in it.",
        f"{f'pip uninstall {twin} && ' if twin else ''}{_reinstall([name], subject)}",
        (name, *filter(None, [twin]), "torch"),
        (derived(f"the RECORD of {name} {own}"),),
    )


def _mixed(twins: dict[str, str], subject: Subject) -> Finding:
    intact = subject.environment.installation is not None
    state = (
        "torch's are intact, but uninstalling the others deletes them" if intact else "torch gets whichever came last"
    )
    return Finding(
        "cuda-wheels-mixed",
        "info" if intact else "warning",
        "version",
        f"wheels for two CUDA majors are installed: {', '.join(f'{own} and {other}' for own, other in twins.items())}",
        f"They write the same library files, and {state}.",
        f"Unless another package needs them: pip uninstall {' '.join(twins.values())} && {_reinstall(twins, subject)}",
        (*twins, *twins.values(), "torch"),
        (reported("https://github.com/rwth-i6/returnn/issues/1802"),),
    )


def _is_harmless(shadow: Shadow, cuda: Version, subject: Subject) -> bool:
    if shadow.version is None:
        return False
    if shadow.name.startswith("libnvJitLink"):  # it keeps the symbols of earlier minors
        return shadow.version >= cuda
    part = re.sub(r"^lib|Lt\b|[_.-].*", "", shadow.name).lower()
    wheels = (
        subject.version(f"nvidia-{kind}{part}{tail}") for kind in ("", "cuda-") for tail in (f"-cu{cuda.major}", "")
    )
    return any(wheel and wheel.release[:2] == shadow.version.release[:2] for wheel in wheels)


def _shadowed(folder: str, shadows: list[Shadow], cuda: Version) -> Finding:
    fatal = next((each for each in shadows if each.name.startswith("libnvJitLink") and each.version), None)
    shown = fatal or shadows[0]
    version = f" ({shown.version})" if shown.version else ""
    outcome = (
        f"It is older than torch's CUDA {cuda}, so the import fails with an undefined __nvJitLink symbol."
        if fatal
        else "Libraries of different releases are then mixed, which can end in an undefined symbol."
    )
    return Finding(
        "cuda-library-shadowed",
        "error" if fatal else "warning",
        "container",
        f"LD_LIBRARY_PATH makes torch load {shown.name}{version} from {folder}",
        f"The loader looks there before the wheels' folders for {', '.join(each.name for each in shadows)}. {outcome}",
        f"Remove {folder} from LD_LIBRARY_PATH; torch needs only the driver from outside its wheels.",
        ("torch",),
        (_LOADER, reported("https://github.com/pytorch/pytorch/issues/140797")),
    )
