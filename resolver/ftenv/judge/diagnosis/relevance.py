"""Whether a line elsewhere in the log accounts for the error that ended the run."""

import re

from ftenv.judge.diagnosis.cause import Basis, Hypothesis
from ftenv.readers.logs.lines import Line
from ftenv.readers.logs.log import Log

# Errors that leave their reason in earlier output, each with what such output looks like.
_VAGUE_ERRORS = {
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


def bears_on_failure(hypothesis: Hypothesis, log: Log) -> bool:
    """Return whether the line that `hypothesis` rests on can be why the run failed.

    A warning, or an error that the run outlived, is not the cause of an unrelated error.
    """
    line = hypothesis.line
    if line is None or hypothesis.is_tied:
        return True
    if _is_exit_of_earlier_attempt(line, log):
        return False
    if _explains_vague_error(line, log):
        return True
    if _root_speaks_for_itself(log) or _was_survived(line, log):
        return False
    if not line.is_warning:
        return True
    if hypothesis.basis == Basis.SIGNAL or _NAMES_A_SIGNAL.search(line.text):
        return True
    # With no error to go by, a warning is what the reader is asking about, unless training ended in spite of it.
    return log.root is None and not log.exits and not log.has_finished


def _is_exit_of_earlier_attempt(line: Line, log: Log) -> bool:
    return log.ended_well and any(line.text == ended.line for ended in log.exits)


def _explains_vague_error(line: Line, log: Log) -> bool:
    if log.root is None:
        return False
    for error, reason in _VAGUE_ERRORS.items():
        if re.search(error, log.root.summary) and re.search(reason, line.text):
            return True
    return False


def _root_speaks_for_itself(log: Log) -> bool:
    """Return whether the root failure is an exception of its own, and no mere report that something else failed."""
    if log.root is None or log.is_echo or _FAILED_BUILD.search(log.root.summary):
        return False
    return any(raised.kind for raised in log.root.chain)


def _was_survived(line: Line, log: Log) -> bool:
    return any(failure.was_survived and line.text in failure.text for failure in log.failures)
