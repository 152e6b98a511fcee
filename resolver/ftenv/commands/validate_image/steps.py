"""The checks that need no training. Each reads the image's own files, where `doctor` reads the database."""

from packaging.version import Version

from ftenv.commands.validate_image.contents import Contents
from ftenv.commands.validate_image.result import Outcome, ValidationStep
from ftenv.core.finding import Report
from ftenv.core.lock import Lock
from ftenv.core.target import Target
from ftenv.core.versions import minor, public
from ftenv.database.builds import BitsandbytesBuild, Kernels


def packages(contents: Contents, lock: Lock | None, otherwise: Outcome) -> ValidationStep:
    if lock is None:
        return ValidationStep("packages", "skipped", "the image holds no ftenv.lock")
    installed, locked = contents.interpreter.packages, {pin.name: pin for pin in lock.everything}
    # The lock knows a folder only by the folder's name.
    unnamed = {name for name, pin in locked.items() if name not in installed and pin.url and not pin.hashes}
    extra = sorted(installed.keys() - locked.keys() - {"pip"})
    problems = [f"{name} is missing" for name in sorted(locked.keys() - installed.keys() - unnamed)]
    problems += [
        f"{name} is {installed[name]}, not {pin.version}"
        for name, pin in locked.items()
        if name in installed and pin.version and not _is(installed[name], pin.version, bool(pin.url))
    ]
    if len(extra) < len(unnamed):
        problems.append(f"one of {', '.join(sorted(unnamed))} is missing")
    elif len(extra) > len(unnamed) and not lock.provided:  # a base that brings torch brings more
        problems += [f"{name} is not in the lock" for name in extra]
    if (python := minor(contents.interpreter.python)) != lock.target.python:
        problems.append(f"Python is {python}, not {lock.target.python}")
    if problems:
        return ValidationStep("packages", otherwise, "; ".join(problems))
    return ValidationStep("packages", "passed", f"all {len(locked)} are at their locked versions")


def _is(found: Version | None, wanted: Version, by_url: bool) -> bool:
    """The default index's wheels have a build tag that their version does not; flash-attn's have one in name only."""
    return found is not None and (wanted in (found, public(found)) or (by_url and public(wanted) == found))


def doctor(report: Report, target: Target) -> ValidationStep:
    if report.errors:
        return ValidationStep("doctor", "failed", "; ".join(finding.title for finding in report.errors))
    counts = f"{len(report.warnings)} warning(s), {len(report.not_checked)} not checked"
    return ValidationStep(
        "doctor", "warned" if report.warnings else "passed", f"no errors for {target.describe()}; {counts}"
    )


def torch_kernels(contents: Contents, target: Target) -> ValidationStep:
    facts, name = contents.facts, "torch's kernels"
    if facts.torch_error:
        return ValidationStep(name, "failed", f"torch cannot be imported: {facts.torch_error}")
    if not target.models:
        return ValidationStep(
            name, "skipped", "the target has no GPU" if target.gpus == () else "no GPU is named; use --gpu"
        )
    if facts.torch is None:
        return ValidationStep(name, "failed", "this torch has no CUDA support")
    return _coverage(name, facts.torch, target, "failed")


def bitsandbytes_kernels(contents: Contents, target: Target, allowed: frozenset[str]) -> ValidationStep:
    facts, name = contents.facts, "bitsandbytes' kernels"
    if "bitsandbytes" not in contents.interpreter.packages:
        return ValidationStep(name, "skipped", "it is not installed")
    if not (target.models and facts.torch):
        return ValidationStep(name, "skipped", "there is no target GPU, or no CUDA in torch")
    build = BitsandbytesBuild((), "x86_64", facts.bitsandbytes, facts.bitsandbytes_falls_back)
    library = build.library_for(facts.torch.cuda)
    if library is None:
        outcome: Outcome = "warned" if "bitsandbytes-cuda-library-missing" in allowed else "failed"
        return ValidationStep(name, outcome, f"it has no library for torch's CUDA {facts.torch.cuda}")
    return _coverage(name, library, target, "warned" if "bitsandbytes-gpu-unsupported" in allowed else "failed")


def _coverage(name: str, kernels: Kernels, target: Target, otherwise: Outcome) -> ValidationStep:
    built = f"built with CUDA {kernels.cuda} for {kernels.describe() or 'no GPU'}"
    if lacking := [gpu for capability, gpu in target.models.items() if not kernels.run_on(capability)]:
        return ValidationStep(name, otherwise, f"{built}, and none runs on {' or '.join(lacking)}")
    if slow := [gpu for capability, gpu in target.models.items() if not kernels.run_natively_on(capability)]:
        return ValidationStep(name, "warned", f"{built}, so the driver must compile PTX for {' and '.join(slow)}")
    return ValidationStep(name, "passed", f"{built}, which covers {' and '.join(target.models.values())}")


def c_compiler(contents: Contents, otherwise: Outcome) -> ValidationStep:
    if error := contents.facts.cc_error:
        return ValidationStep("C compiler", otherwise, f"Triton cannot build its launcher: {error}")
    return ValidationStep("C compiler", "passed", "it builds against Python.h, as Triton needs")


def nvcc(contents: Contents, target: Target, *, required: bool) -> ValidationStep:
    facts = contents.facts
    needed = required or bool(target.gpus and "deepspeed" in contents.interpreter.packages)
    if facts.nvcc is None and not needed:
        return ValidationStep("nvcc", "skipped", "nothing here compiles CUDA code at run time")
    if facts.nvcc is None:
        problem = "there is none, so DeepSpeed and other extensions cannot compile their CUDA code"
    elif facts.torch and facts.torch.cuda.major != facts.nvcc.major:
        problem = f"it is {facts.nvcc}, and torch was built with CUDA {facts.torch.cuda}"
    elif facts.nvcc_error:
        problem = f"{facts.nvcc} cannot compile a kernel: {facts.nvcc_error}"
    else:
        return ValidationStep("nvcc", "passed", f"{facts.nvcc} compiles and links a kernel")
    return ValidationStep("nvcc", "failed" if required else "warned", problem)
