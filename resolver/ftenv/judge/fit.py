"""Does a lock suit the machine that is about to install it?"""

import sys
from collections.abc import Iterator

from msgspec.structs import replace

from ftenv.core.finding import Finding, Report, Severity, derived
from ftenv.core.lock import Lock, environment_of
from ftenv.core.machine import Machine
from ftenv.core.target import Target
from ftenv.database.database import Database
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.evaluator.host import needs_nvcc
from ftenv.judge.evaluator.subject import Subject


def judge_fit(lock: Lock, machine: Machine, database: Database) -> Report:
    """Return, as errors, what this machine contradicts. Another GPU that runs the same wheels is only noted."""
    here = replace(machine.target, python=lock.target.python)
    if sys.platform != "linux" or here.arch != lock.target.arch:
        title = f"the lock is for Linux on {lock.target.arch}, and this is {sys.platform} on {here.arch}"
        return Report.of(_mismatch("error", title, cause="Its wheels were chosen for that system."))

    # A login node or an image build may install for a GPU that it lacks.
    judged = here if here.gpus else replace(here, gpus=None, driver=None)
    features = database.features.expand(lock.request.features)
    environment = environment_of(lock.everything, features, lock.request.allow)
    report = evaluate(environment, judged, database)

    findings = [finding for finding in report.findings if finding.category == "hardware"]
    findings += _check_source_builds(lock, machine, Subject(environment, judged, database))
    findings += _check_same_gpus(lock.target, here)
    return Report.of(*findings)


def _check_source_builds(lock: Lock, machine: Machine, subject: Subject) -> Iterator[Finding]:
    """Yield a finding for each package whose CUDA code this machine has no nvcc for."""
    cuda = subject.torch_cuda
    if not cuda or not lock.target.gpus:
        return
    for pin in lock.packages:
        is_listed = pin.name in subject.database.packages.compiled and pin.name in lock.source_builds
        has_cuda_code = pin.against_torch.cuda if pin.against_torch else is_listed
        if has_cuda_code:
            finding = needs_nvcc(pin.name, cuda, machine.host.nvcc, subject.database)
            if finding:
                yield finding


def _check_same_gpus(locked: Target, here: Target) -> Iterator[Finding]:
    if locked.gpus and not here.gpus:
        title = "the lock is for a GPU, and none is visible here"
        yield _mismatch("info", title, cause=f"It was made for {locked.describe()}.")
    elif here.models.keys() != locked.models.keys():
        title = "the lock was made for another machine"
        yield _mismatch("info", title, cause=f"wanted: {locked.describe()}; found: {here.describe()}.")


def _mismatch(severity: Severity, title: str, cause: str) -> Finding:
    return Finding(
        id="lock-for-another-machine",
        severity=severity,
        category="hardware",
        title=title,
        cause=cause,
        fix="To lock for this machine, run `ftenv lock --gpu auto` on it.",
        evidence=(derived("ftenv.lock"),),
    )
