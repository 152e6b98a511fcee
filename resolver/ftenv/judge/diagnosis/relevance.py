"""Whether a line elsewhere in the log accounts for the error that ended the run."""

import re

from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.readers.logs.log import Log

# Errors that leave their reason in earlier output, each with what such output looks like.
_VAGUE = {
    r"NCCL error|nccl\w+Error|NCCL Error|DistBackendError": r"NCCL|nccl|ibv_|CUDA initialization|CUDA capability",
    (
        r"no kernel image|CUDA (?:is )?(?:not |un)available|[Nn]o (?:CUDA |supported )?(?:GPU|gpu)|CUDA is required"
        r"|requires? (?:a )?(?:CUDA|GPU)|doesn't support bf16|only be used on CUDA|CUDA Setup failed|cuda\.is_available"
        r"|not implemented for 'Half'|cannot find any torch accelerator|0 active drivers|device_count\(\) is 0"
        r"|CUBLAS_STATUS_(?:NOT_SUPPORTED|ARCH_MISMATCH)|invalid device function|CUDA error: operation not supported"
    ): r"CUDA initialization|NVML|(?:CUDA|cuda|compute) capability|NVIDIA [Dd]river",
    r"CUDA Setup failed|libbitsandbytes|'NoneType' object has no attribute 'c\w+'": r"libcu|GLIBC|bitsandbytes",
    r"unable to find an engine|cuDNN error|CUDNN_STATUS": r"libcudnn",
    r"Numpy is not available|numpy\.\w+\.\w+ failed to import": r"NumPy|_ARRAY_API",
    r"device-side assert|CUBLAS_STATUS_(?:NOT_INITIALIZED|EXECUTION_FAILED)": r"Assertion",
}
_FAILED_BUILD = re.compile(
    r"Error building extension|Error compiling objects|Failed (?:building|to build)|subprocess-exited-with-error"
    r"|metadata-generation-failed|Could not build wheels|torch_extensions.*cannot open|Unable to JIT load"
    r"|returned non-zero exit status|failed with exit (?:code|status)"
)
_NAMES_A_SIGNAL = re.compile(r"SIGBUS|[Bb]us error|(?:code|signal)\W{1,5}7\b|oom|OOM|[Oo]ut [Oo]f [Mm]emory|shm")


def bears_on_failure(candidate: Hypothesis, log: Log) -> bool:
    """A warning, or an error that the run outlived, is not the cause of an unrelated error."""
    line, root = candidate.line, log.root
    if line is None or candidate.is_tied:
        return True
    if log.ended_well and any(line.text == each.line for each in log.exits):  # of an earlier attempt
        return False
    if root and any(re.search(vague, root.summary) and re.search(topic, line.text) for vague, topic in _VAGUE.items()):
        return True
    is_vague = root is None or log.is_echo or _FAILED_BUILD.search(root.summary) is not None
    if root and not is_vague and any(raised.kind for raised in root.chain):
        return False
    if any(line.text in failure.text for failure in log.failures if failure.was_survived):
        return False
    # With no error to go by, a warning is what the reader is asking about, unless training ended in spite of it.
    is_all_there_is = root is None and not log.exits and not log.has_finished
    is_about_exit = candidate.basis == Basis.SIGNAL or _NAMES_A_SIGNAL.search(line.text) is not None
    return not line.is_warning or is_all_there_is or is_about_exit
