"""What a signal says when a process died without a word."""

from collections.abc import Iterator
from typing import NamedTuple

from ftenv.core.finding import Category, Finding, derived
from ftenv.database.symptoms import Confidence
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.readers.logs.lines import Line


class _Meaning(NamedTuple):
    confidence: Confidence | None
    category: Category
    title: str
    cause: str
    fix: str


# SIGTERM and SIGABRT are absent: the launcher sends the one to the survivors, and the other follows its own message.
_MEANINGS = {
    "SIGKILL": _Meaning(
        confidence="likely",
        category="hardware",
        title="most likely the host ran out of memory",
        cause=(
            "The kernel's OOM killer, or a container's or a Slurm job's memory limit, ends a process this way when CPU "
            "RAM (not GPU memory) runs out. Each rank loads its own copy of the model, and offloading, saving a "
            "checkpoint and data loader workers add to that."
        ),
        fix=(
            "Confirm it with `dmesg -T | grep -i kill`. Give the job more RAM (docker --memory, Slurm --mem, the pod's "
            "limit), or need less: fewer ranks or workers a node, less CPU offload, and loading the model in bf16 with "
            "low_cpu_mem_usage, ZeRO-3's zero.Init or FSDP's cpu_ram_efficient_loading."
        ),
    ),
    "SIGBUS": _Meaning(
        confidence="likely",
        category="container",
        title="most likely /dev/shm is full",
        cause=(
            "A bus error comes from touching a mapped file that has no space behind it. NCCL and data loader workers "
            "map shared memory in /dev/shm, of which a container gets 64 MB by default."
        ),
        fix=(
            "Start the container with --shm-size=1g or more, or with --ipc=host. On Kubernetes, mount an emptyDir with "
            "medium: Memory at /dev/shm. If `df -h /dev/shm` shows room, look for a full disk under the dataset cache."
        ),
    ),
    "SIGSEGV": _Meaning(
        confidence=None,
        category="version",
        title="compiled code crashed",
        cause=(
            "The log does not say where. The usual causes are an extension built for another torch, a CUDA or NCCL "
            "library from LD_LIBRARY_PATH in place of torch's own, and a fault in the driver."
        ),
        fix="Run again with PYTHONFAULTHANDLER=1 and NCCL_DEBUG=INFO, and run `ftenv doctor --deep`.",
    ),
    "SIGILL": _Meaning(
        confidence="likely",
        category="hardware",
        title="a compiled library uses instructions that this CPU lacks",
        cause=(
            "A wheel, or an extension that was compiled on another machine, assumes a newer CPU (AVX2 or AVX-512), or "
            "the virtual machine hides those instructions."
        ),
        fix=(
            "Run with PYTHONFAULTHANDLER=1 to see which library it is, and build that from source on this machine. "
            "Clear ~/.cache/torch_extensions if machines share it."
        ),
    ),
}


def signals(case: Case) -> Iterator[Hypothesis]:
    """Yield a hypothesis for each process that a telling signal ended."""
    root_lines = {raised.summary.partition("\n")[0] for raised in case.chain}
    for ended in case.log.exits:
        if ended.signal not in _MEANINGS:
            continue
        meaning = _MEANINGS[ended.signal]
        finding = Finding(
            id=f"killed-by-{ended.signal.lower()}",
            severity="error",
            category=meaning.category,
            title=f"A process was killed by {ended.signal} (exit code {ended.code}): {meaning.title}",
            cause=meaning.cause,
            fix=meaning.fix,
            evidence=(derived("the exit code, by Linux's signal numbers"),),
        )
        line = None if ended.line in root_lines else Line(ended.line)
        yield Hypothesis(finding, meaning.confidence, Basis.SIGNAL, line)
