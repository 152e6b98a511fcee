"""The limits and the CUDA toolkit of the machine that will run the job."""

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.environment import Host
from ftenv.core.finding import Finding, Severity, derived, reported
from ftenv.judge.evaluator.rules import rule_finding
from ftenv.judge.evaluator.subject import Results, Subject

_SHM_MB = 512
_MEMLOCK_KB = 2**20
_DISTRIBUTED = {"ddp", "fsdp", "deepspeed"}
_DEEPSPEED_IMPORT_NEEDS_NVCC = SpecifierSet(">=0.14.1,<0.19.5")
_DEEPSPEED_SAME_MINOR = SpecifierSet("<0.20.2")  # on CUDA 13, which its list of compatible minors lacks
_DEEPSPEED = derived("deepspeed 0.14.1 to 0.20.2 sdists, op_builder/builder.py and deepspeed/git_version_info.py")


def check_host(subject: Subject) -> Results:
    host, gpus = subject.environment.host, subject.target.gpus
    if host is None or gpus == ():
        return
    if len(gpus) > 1 if gpus else _DISTRIBUTED & subject.environment.features:
        yield from _shared_memory(host, subject)
    yield from _memlock(host)
    # Pasted text that names no nvcc does not say that there is none.
    if subject.torch_cuda and (host.nvcc or subject.environment.installation):
        yield from _toolkit(host.nvcc, subject.torch_cuda, subject)


def needs_nvcc(package: str, when: str, severity: Severity, cuda: Version, nvcc: Version | None) -> Finding | None:
    """torch refuses to compile an extension with the nvcc of another CUDA major."""
    if nvcc and nvcc.major == cuda.major:
        return None
    return Finding(
        f"{package}-needs-nvcc",
        severity,
        "container",
        f"{package} compiles CUDA code {when}, and this machine has no nvcc {cuda.major}.x",
        f"wanted: nvcc {cuda.major}.x, for torch's CUDA {cuda}; found: {nvcc or 'none'}.",
        f"Install the CUDA {cuda} toolkit, and point CUDA_HOME at it.",
        (package,),
        (derived("torch/utils/cpp_extension.py"),),
    )


def _toolkit(nvcc: Version | None, cuda: Version, subject: Subject) -> Results:
    deepspeed = subject.releases.get("deepspeed")
    severity: Severity = "error" if "deepspeed" in subject.environment.features else "warning"
    if deepspeed and nvcc is None and deepspeed in _DEEPSPEED_IMPORT_NEEDS_NVCC:
        yield Finding(
            "deepspeed-needs-nvcc",
            severity,
            "container",
            f"deepspeed {deepspeed} cannot be imported on a GPU without nvcc",
            "Its import asks the CUDA toolkit for its version, and fails with MissingCUDAException. accelerate "
            "and Trainer may import it whenever it is installed.",
            f"Install the CUDA {cuda} toolkit, and point CUDA_HOME at it; or use deepspeed 0.19.5 or later with "
            "a torch optimizer; or uninstall it.",
            ("deepspeed",),
            (_DEEPSPEED,),
        )
    elif deepspeed and (finding := needs_nvcc("deepspeed", "on first use", "warning", cuda, nvcc)):
        yield finding
    elif deepspeed and deepspeed in _DEEPSPEED_SAME_MINOR and cuda.major >= 13 and nvcc != cuda:
        yield Finding(
            "deepspeed-needs-nvcc",
            "warning",
            "container",
            f"deepspeed {deepspeed} refuses nvcc {nvcc} for torch's CUDA {cuda}",
            "Before 0.20.2 it compiles its ops on CUDA 13 only if the minor versions match too.",
            f"Set DS_SKIP_CUDA_CHECK=1, upgrade deepspeed to 0.20.2, or install the CUDA {cuda} toolkit.",
            ("deepspeed",),
            (_DEEPSPEED,),
        )
    elif nvcc and nvcc.major != cuda.major:
        yield Finding(
            "nvcc-torch-mismatch",
            "info",
            "container",
            f"nvcc {nvcc} cannot build extensions for torch's CUDA {cuda}",
            "torch brings its own CUDA libraries, so training is unaffected. Building flash-attn or DeepSpeed's "
            "ops needs an nvcc of the same major version.",
            f"Nothing, unless you compile one: then install the CUDA {cuda} toolkit, and point CUDA_HOME at it.",
            ("torch",),
            (derived("torch/utils/cpp_extension.py"),),
        )


def _shared_memory(host: Host, subject: Subject) -> Results:
    if host.shm_mb is None or host.shm_mb >= _SHM_MB:
        return
    if any(rule.when.shm_below_mb and rule_finding(rule, subject) for rule in subject.database.rules):
        return  # a rule says it better
    yield Finding(
        "shm-too-small",
        "warning",
        "container",
        f"/dev/shm has only {host.shm_mb} MB",
        "NCCL passes data between a machine's GPUs through shared memory, as DataLoader workers do their batches. "
        'When it is full, a run ends with "Error while creating shared memory segment" or a bus error.',
        "On Kubernetes, mount an emptyDir with medium: Memory at /dev/shm."
        if host.container == "kubernetes"
        else "Start the container with --shm-size=1g or more, or with --ipc=host."
        if host.container in ("docker", "podman")
        else "Enlarge it: mount -o remount,size=1g /dev/shm, or --shm-size=1g for a container.",
        evidence=(reported("https://github.com/NVIDIA/nccl/issues/342"),),
    )


def _memlock(host: Host) -> Results:
    if host.rdma and host.memlock_kb is not None and host.memlock_kb < _MEMLOCK_KB:
        yield Finding(
            "memlock-too-low",
            "warning",
            "container",
            f"a process may lock only {host.memlock_kb} kB of memory, and this machine has an RDMA network",
            'NCCL locks the buffers that it sends over InfiniBand, RoCE or EFA. Between machines it fails with "Call '
            'to ibv_reg_mr failed" or "Cannot allocate memory".',
            "Start the container with --ulimit memlock=-1, or give it the IPC_LOCK capability."
            if host.container
            else "Set memlock to unlimited in /etc/security/limits.conf, and check `ulimit -l` inside the job.",
            evidence=(reported("https://github.com/NVIDIA/nccl-tests/issues/206"),),
        )
