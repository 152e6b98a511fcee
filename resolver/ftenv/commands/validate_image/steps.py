"""The checks that need no training. Each reads the image's own files, where `doctor` reads the database.

Where a check takes `on_problem`, that is the step's outcome if it finds one.
"""

from collections.abc import Mapping

from packaging.version import Version

from ftenv.commands.validate_image.contents import ImageContents
from ftenv.commands.validate_image.result import StepOutcome, ValidationStep
from ftenv.core.finding import Report
from ftenv.core.lock import Lock
from ftenv.core.pin import Pin
from ftenv.core.target import Target
from ftenv.core.versions import minor, public
from ftenv.database.builds import BitsandbytesBuild, Kernels
from ftenv.database.database import Database
from ftenv.database.images import read_image_knowledge


def packages(contents: ImageContents, lock: Lock | None, on_problem: StepOutcome) -> ValidationStep:
    """Check that the image has the lock's Python and packages, and no other package but pip."""
    if lock is None:
        return ValidationStep("packages", "skipped", "the image holds no ftenv.lock")

    locked = {pin.name: pin for pin in lock.everything}
    problems = _package_problems(contents.interpreter.packages, locked, keeps_torch=bool(lock.provided))
    python = minor(contents.interpreter.python)
    if python != lock.target.python:
        problems.append(f"Python is {python}, not {lock.target.python}")

    if problems:
        return ValidationStep("packages", on_problem, "; ".join(problems))
    return ValidationStep("packages", "passed", f"all {len(locked)} are at their locked versions")


def _package_problems(
    installed: Mapping[str, Version | None], locked: Mapping[str, Pin], *, keeps_torch: bool
) -> list[str]:
    absent = sorted(locked.keys() - installed.keys())
    unlocked = sorted(installed.keys() - locked.keys() - {"pip"})
    # The lock knows a folder only by the folder's name, so its package may be installed under another.
    folders = [name for name in absent if locked[name].url and not locked[name].hashes]

    problems = [f"{name} is missing" for name in absent if name not in folders]
    for name, pin in locked.items():
        if name in installed and not _is_as_locked(installed[name], pin):
            problems.append(f"{name} is {installed[name]}, not {pin.version}")

    if len(unlocked) < len(folders):
        problems.append(f"one of {', '.join(folders)} is missing")
    elif len(unlocked) > len(folders) and not keeps_torch:  # a base that brings torch brings more
        problems += [f"{name} is not in the lock" for name in unlocked]
    return problems


def _is_as_locked(installed: Version | None, pin: Pin) -> bool:
    if pin.version is None:
        return True
    if installed is None:
        return False
    # A wheel from the default index may have a build tag once it is installed, which its version there lacks.
    if pin.version in (installed, public(installed)):
        return True
    # A prebuilt wheel from a URL, such as flash-attn's, may have a build tag in its file name only.
    return bool(pin.url) and public(pin.version) == installed


def doctor(report: Report, target: Target) -> ValidationStep:
    """Return the evaluator's report on the image's packages as a step."""
    if report.errors:
        return ValidationStep("doctor", "failed", "; ".join(finding.title for finding in report.errors))
    outcome: StepOutcome = "warned" if report.warnings else "passed"
    counts = f"{len(report.warnings)} warning(s), {len(report.not_checked)} not checked"
    return ValidationStep("doctor", outcome, f"no errors for {target.describe()}; {counts}")


def torch_kernels(contents: ImageContents, target: Target) -> ValidationStep:
    """Check that torch imports, and that it has code for each of the target's GPUs."""
    name = "torch's kernels"
    facts = contents.facts
    if facts.torch_error:
        return ValidationStep(name, "failed", f"torch cannot be imported: {facts.torch_error}")
    if target.gpus == ():
        return ValidationStep(name, "skipped", "the target has no GPU")
    if not target.models:
        return ValidationStep(name, "skipped", "no GPU is named; use --gpu")
    if facts.torch is None:
        return ValidationStep(name, "failed", "this torch has no CUDA support")
    return _gpu_coverage(name, facts.torch, target, "failed")


def bitsandbytes_kernels(contents: ImageContents, target: Target, allowed: frozenset[str]) -> ValidationStep:
    """Check the library that bitsandbytes would load. A problem whose finding is `allowed` is only a warning."""
    name = "bitsandbytes' kernels"
    facts = contents.facts
    if "bitsandbytes" not in contents.interpreter.packages:
        return ValidationStep(name, "skipped", "it is not installed")
    if not target.models or facts.torch is None:
        return ValidationStep(name, "skipped", "there is no target GPU, or no CUDA in torch")

    def outcome_of(finding_id: str) -> StepOutcome:
        return "warned" if finding_id in allowed else "failed"

    build = BitsandbytesBuild((), "x86_64", facts.bitsandbytes, facts.bitsandbytes_falls_back)
    library = build.library_for(facts.torch.cuda)
    if library is None:
        problem = f"it has no library for torch's CUDA {facts.torch.cuda}"
        return ValidationStep(name, outcome_of("bitsandbytes-cuda-library-missing"), problem)
    return _gpu_coverage(name, library, target, outcome_of("bitsandbytes-gpu-unsupported"))


def _gpu_coverage(name: str, kernels: Kernels, target: Target, on_problem: StepOutcome) -> ValidationStep:
    built = f"built with CUDA {kernels.cuda} for {kernels.describe() or 'no GPU'}"
    unsupported = [gpu for capability, gpu in target.models.items() if not kernels.run_on(capability)]
    if unsupported:
        return ValidationStep(name, on_problem, f"{built}, and none runs on {' or '.join(unsupported)}")
    only_by_ptx = [gpu for capability, gpu in target.models.items() if not kernels.run_natively_on(capability)]
    if only_by_ptx:
        gpus = " and ".join(only_by_ptx)
        return ValidationStep(name, "warned", f"{built}, so the driver must compile PTX for {gpus}")
    return ValidationStep(name, "passed", f"{built}, which covers {' and '.join(target.models.values())}")


def c_compiler(contents: ImageContents, on_problem: StepOutcome) -> ValidationStep:
    if error := contents.facts.cc_error:
        return ValidationStep("C compiler", on_problem, f"Triton cannot build its launcher: {error}")
    return ValidationStep("C compiler", "passed", "it builds against Python.h, as Triton needs")


def nvcc(contents: ImageContents, target: Target, database: Database, *, required: bool) -> ValidationStep:
    """Check that nvcc suits torch and works. Unless it is `required`, a problem is only a warning."""
    facts = contents.facts
    if facts.nvcc is None:
        compiling = [name for name, package in database.packages.compiled.items() if package.when == "first-use"]
        is_used = bool(target.gpus) and any(name in contents.interpreter.packages for name in compiling)
        if not required and not is_used:
            return ValidationStep("nvcc", "skipped", "nothing here compiles CUDA code at run time")
        knowledge = read_image_knowledge(database.folders)
        titles = ", ".join(knowledge.title(name) for name in compiling)
        extensions = f"{titles} and other extensions" if titles else "extensions"
        problem = f"there is none, so {extensions} cannot compile their CUDA code"
    elif facts.torch and facts.torch.cuda.major != facts.nvcc.major:
        problem = f"it is {facts.nvcc}, and torch was built with CUDA {facts.torch.cuda}"
    elif facts.nvcc_error:
        problem = f"{facts.nvcc} cannot compile a kernel: {facts.nvcc_error}"
    else:
        return ValidationStep("nvcc", "passed", f"{facts.nvcc} compiles and links a kernel")
    return ValidationStep("nvcc", "failed" if required else "warned", problem)
