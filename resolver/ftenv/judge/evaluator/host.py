"""The limits and the CUDA toolkit of the machine that will run the job. The wording is in `checks.toml`."""

from dataclasses import replace

from packaging.version import Version

from ftenv.core.environment import Host
from ftenv.core.finding import Finding
from ftenv.database.database import Database
from ftenv.judge.evaluator.rules import rule_finding
from ftenv.judge.evaluator.subject import Results, Subject

_DISTRIBUTED_FEATURES = {"ddp", "fsdp", "deepspeed"}


def check_host(subject: Subject) -> Results:
    host = subject.environment.host
    if host is None or subject.target.gpus == ():
        return
    if _uses_several_gpus(subject):
        yield from _check_shared_memory(host, subject)
    yield from _check_memlock(host, subject)

    # Pasted text that names no nvcc does not say that there is none.
    nvcc_is_known = host.nvcc is not None or subject.environment.installation is not None
    if subject.torch_cuda and nvcc_is_known:
        yield from _check_nvcc(subject.torch_cuda, host.nvcc, subject)


def _uses_several_gpus(subject: Subject) -> bool:
    if subject.target.gpus:
        return len(subject.target.gpus) > 1
    return bool(_DISTRIBUTED_FEATURES & subject.environment.features)


def _check_shared_memory(host: Host, subject: Subject) -> Results:
    if host.shm_mb is None:
        return
    checks = subject.database.checks
    if host.shm_mb >= checks.threshold("shm-mb"):
        return
    for rule in subject.database.rules:
        if rule.when.shm_below_mb and rule_finding(rule, subject):
            return  # the rule says it better

    if host.container == "kubernetes":
        yield checks.finding("shm-too-small/kubernetes", mb=host.shm_mb)
    elif host.container in ("docker", "podman"):
        yield checks.finding("shm-too-small/docker", mb=host.shm_mb)
    else:
        yield checks.finding("shm-too-small/elsewhere", mb=host.shm_mb)


def _check_memlock(host: Host, subject: Subject) -> Results:
    if not host.rdma or host.memlock_kb is None:
        return
    checks = subject.database.checks
    if host.memlock_kb >= checks.threshold("memlock-kb"):
        return
    if host.container:
        yield checks.finding("memlock-too-low/container", kb=host.memlock_kb)
    else:
        yield checks.finding("memlock-too-low/elsewhere", kb=host.memlock_kb)


def _check_nvcc(cuda: Version, nvcc: Version | None, subject: Subject) -> Results:
    """Judge nvcc for each installed package that compiles on first use. If none objects, only note a mismatch."""
    findings = []
    for package, compiled in subject.database.packages.compiled.items():
        if compiled.when == "first-use" and package in subject.releases:
            finding = _first_use_finding(package, cuda, nvcc, subject)
            if finding:
                findings.append(finding)
    yield from findings

    if not findings and nvcc and nvcc.major != cuda.major:
        mismatch = subject.database.checks.finding("nvcc-torch-mismatch", nvcc=nvcc, cuda=cuda)
        yield replace(mismatch, packages=("torch",))


def _first_use_finding(package: str, cuda: Version, nvcc: Version | None, subject: Subject) -> Finding | None:
    checks = subject.database.checks
    release = subject.releases[package]
    if nvcc is None and checks.bound("import-needs-nvcc").covers(package, release):
        is_used = _is_used(package, subject)
        finding = checks.finding("needs-nvcc/to-import", fatal=is_used, package=package, version=release, cuda=cuda)
        return _about(package, finding)

    wrong_major = needs_nvcc(package, cuda, nvcc, subject.database)
    if wrong_major:
        return wrong_major

    is_strict_release = checks.bound("nvcc-minor-must-match").covers(package, release)
    is_strict_cuda = cuda.major >= checks.threshold("first-cuda-without-compatible-minors")
    if is_strict_release and is_strict_cuda and nvcc != cuda:
        finding = checks.finding("needs-nvcc/same-minor", package=package, version=release, nvcc=nvcc, cuda=cuda)
        return _about(package, finding)
    return None


def _is_used(package: str, subject: Subject) -> bool:
    """Return whether a feature that is known to be in use needs the package."""
    for name, feature in subject.database.features.features.items():
        if name in subject.environment.features and package in feature.packages:
            return True
    return False


def needs_nvcc(package: str, cuda: Version, nvcc: Version | None, database: Database) -> Finding | None:
    """Return a finding if `nvcc` cannot compile a package's CUDA code.

    torch refuses to compile an extension with the nvcc of another CUDA major.
    """
    if nvcc and nvcc.major == cuda.major:
        return None
    compiled = database.packages.compiled.get(package)
    on_first_use = compiled is not None and compiled.when == "first-use"
    check = "needs-nvcc/on-first-use" if on_first_use else "needs-nvcc/to-install"
    finding = database.checks.finding(check, package=package, major=cuda.major, cuda=cuda, nvcc=nvcc or "none")
    return _about(package, finding)


def _about(package: str, finding: Finding) -> Finding:
    return replace(finding, id=f"{package}-{finding.id}", packages=(package,))
