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
        "likely",
        "hardware",
        "most likely the host ran out of memory",
        "The kernel's OOM killer, or a container's or a Slurm job's memory limit, ends a process this way when CPU RAM "
        "(not GPU memory) runs out. Each rank loads its own copy of the model, and offloading, saving a checkpoint "
        "and data loader workers add to that.",
        "Confirm it with `dmesg -T | grep -i kill`. Give the job more RAM (docker --memory, Slurm --mem, the pod's "
        "limit), or need less: fewer ranks or workers a node, less CPU offload, and loading the model in bf16 with "
        "low_cpu_mem_usage, ZeRO-3's zero.Init or FSDP's cpu_ram_efficient_loading.",
    ),
    "SIGBUS": _Meaning(
        "likely",
        "container",
        "most likely /dev/shm is full",
        "A bus error comes from touching a mapped file that has no space behind it. NCCL and data loader workers map "
        "shared memory in /dev/shm, of which a container gets 64 MB by default.",
        "Start the container with --shm-size=1g or more, or with --ipc=host. On Kubernetes, mount an emptyDir with "
        "medium: Memory at /dev/shm. If `df -h /dev/shm` shows room, look for a full disk under the dataset cache.",
    ),
    "SIGSEGV": _Meaning(
        None,
        "version",
        "compiled code crashed",
        "The log does not say where. The usual causes are an extension built for another torch, a CUDA or NCCL library "
        "from LD_LIBRARY_PATH in place of torch's own, and a fault in the driver.",
        "Run again with PYTHONFAULTHANDLER=1 and NCCL_DEBUG=INFO, and run `ftenv doctor --deep`.",
    ),
    "SIGILL": _Meaning(
        "likely",
        "hardware",
        "a compiled library uses instructions that this CPU lacks",
        "A wheel, or an extension that was compiled on another machine, assumes a newer CPU (AVX2 or AVX-512), or the "
        "virtual machine hides those instructions.",
        "Run with PYTHONFAULTHANDLER=1 to see which library it is, and build that from source on this machine. Clear "
        "~/.cache/torch_extensions if machines share it.",
    ),
}


def signals(case: Case) -> Iterator[Hypothesis]:
    for each in case.log.exits:
        if meaning := _MEANINGS.get(each.signal or ""):
            finding = Finding(
                f"killed-by-{each.signal}".lower(),
                "error",
                meaning.category,
                f"A process was killed by {each.signal} (exit code {each.code}): {meaning.title}",
                meaning.cause,
                meaning.fix,
                evidence=(derived("the exit code, by Linux's signal numbers"),),
            )
            is_in_root = any(each.line == raised.summary.partition("\n")[0] for raised in case.chain)
            yield Hypothesis(finding, meaning.confidence, Basis.SIGNAL, None if is_in_root else Line(each.line))
