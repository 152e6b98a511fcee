"""Telling a process's own error from its report that another process failed."""

import re
from enum import IntEnum

from ftenv.readers.logs.tracebacks import Failure

# What a launcher says of a child that failed, and a rank of a peer that did.
_LAUNCHER = re.compile(
    r"ChildFailedError|CalledProcessError|ProcessExitedException|SignalException|KeyboardInterrupt|SystemExit"
    r"|AlgorithmError|UnexpectedStatusException|ExecuteUserScriptError|TrainingFailedError|(?:ActorDied|RayActor)Error"
    r"|failed \(exitcode|exits with return code|crashed with exit code|Exited with exit code"
)
_LAUNCHERS_CODE = re.compile(
    r"distributed.(?:run|launch|elastic)|accelerate.commands|bin.(?:torchrun|accelerate)|runpy"
)
_PEER = re.compile(
    r"Connection (?:reset|closed) by (?:remote )?peer|Broken pipe|BrokenPipeError|EOFError|Socket Timeout"
    r"|[Ww]atchdog caught collective|NCCL communicator was aborted|remote process exited|ncclRemoteError|failed to recv"
    r"|RendezvousConnectionError|DataLoader worker \(pid\(s\) [\d, ]+\) exited unexpectedly|Engine core initialization"
    r"|EngineDeadError|WorkerProc initialization failed|WorkerCrashedError|Engine process \(pid \d+\) died"
)


class Echo(IntEnum):
    """How far a failure is from the cause. A lower one is closer."""

    NONE = 0
    """It is an error of the process's own."""
    PEER = 1
    """A rank has lost its peer."""
    LAUNCHER = 2
    """A launcher reports that its child failed."""


def echo_of(failure: Failure) -> Echo:
    """Return the level of that exception in the chain which is closest to the cause."""
    summaries = [raised.summary for raised in failure.chain if raised.summary]
    if summaries:
        return min(_echo_in(summary) for summary in summaries)
    # The traceback is cut short, so only its last frame can tell.
    if failure.frames and not _LAUNCHERS_CODE.search(failure.frames[-1].path):
        return Echo.NONE
    return Echo.LAUNCHER


def is_own_error(failure: Failure) -> bool:
    return echo_of(failure) is Echo.NONE


def _echo_in(summary: str) -> Echo:
    first_line = summary.partition("\n")[0]
    if _LAUNCHER.search(first_line):
        return Echo.LAUNCHER
    if _PEER.search(summary):
        return Echo.PEER
    return Echo.NONE
