"""Does a lock suit the machine that is about to install it?"""

import sys
from collections.abc import Iterator

from msgspec.structs import replace
from packaging.version import Version

from ftenv.core.finding import Finding, Report, Severity, derived
from ftenv.core.lock import Lock, environment_of
from ftenv.core.machine import Machine
from ftenv.database.database import Database
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.evaluator.host import needs_nvcc
from ftenv.judge.evaluator.subject import Subject


def judge_fit(lock: Lock, machine: Machine, database: Database) -> Report:
    """Errors are what this machine contradicts. Another GPU that runs the same wheels is only noted."""
    here, there = replace(machine.target, python=lock.target.python), lock.target
    if sys.platform != "linux" or here.arch != there.arch:
        title = f"the lock is for Linux on {there.arch}, and this is {sys.platform} on {here.arch}"
        return Report.of(_mismatch("error", title, "Its wheels were chosen for that system."))
    features = database.features.expand(lock.request.features)
    # A login node or an image build may install for a GPU that it lacks.
    judged = here if here.gpus else replace(here, gpus=None, driver=None)
    environment = environment_of(lock.everything, features, lock.request.allow)
    findings = [
        finding for finding in evaluate(environment, judged, database).findings if finding.category == "hardware"
    ]
    findings += _toolchain(lock, Subject(environment, judged, database).torch_cuda, machine.host.nvcc)
    if there.gpus and not here.gpus:
        title = "the lock is for a GPU, and none is visible here"
        findings.append(_mismatch("info", title, f"It was made for {there.describe()}."))
    elif here.models.keys() != there.models.keys():
        title = "the lock was made for another machine"
        findings.append(_mismatch("info", title, f"wanted: {there.describe()}; found: {here.describe()}."))
    return Report.of(*findings)


def _toolchain(lock: Lock, cuda: Version | None, nvcc: Version | None) -> Iterator[Finding]:
    when: dict[str, tuple[str, Severity]] = {"flash-attn": ("now", "error"), "deepspeed": ("on first use", "warning")}
    if cuda and lock.target.gpus:
        compiled = sorted(when.keys() & lock.source_builds)
        yield from filter(None, (needs_nvcc(name, *when[name], cuda, nvcc) for name in compiled))


def _mismatch(severity: Severity, title: str, cause: str) -> Finding:
    fix = "To lock for this machine, run `ftenv lock --gpu auto` on it."
    return Finding(
        "lock-for-another-machine", severity, "hardware", title, cause, fix, evidence=(derived("ftenv.lock"),)
    )
