"""Finding why a launch ended early, and which rank is to blame."""

import re
import signal
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ftenv.system.smoke.rank_files import Heartbeat, RankFiles
from ftenv.system.smoke.result import Scenario

_SILENT_SECONDS = 5
_MOST_RANKS_NAMED = 4
_RANK_EXIT = re.compile(r"rank +: (\d+) \(local_rank: \d+\) *\n *exitcode +: (-?\d+)")
_PEER_LOST = re.compile(r"closed by peer|reset by peer|Broken pipe|remote process exited|ncclRemoteError")


class _Blame(NamedTuple):
    rank: int | None
    reason: str


def as_failure(state: Scenario, files: RankFiles, status: int | None, timeout: float) -> Scenario:
    """Return the scenario at which the launch ended, as a failure with its cause.

    `status` is the launch's exit status, or None if it ran out of time.
    """
    log = files.torchrun_log()
    is_reported = state.outcome == "failed"
    if death := _silent_death(files, log, is_reported=is_reported):
        return replace(state, outcome="failed", rank=death.rank, detail=death.reason, traceback="")

    if is_reported:
        if files.plan.nodes.count > 1 and _PEER_LOST.search(state.detail):
            return _blaming_other_nodes(state, files)
        return state

    if status is None:
        hang = _hang(files)
        return replace(state, outcome="failed", rank=hang.rank, detail=f"no result within {timeout:g} s: {hang.reason}")

    detail = f"torchrun ended with status {status} and no verdict from every rank."
    errors = [line.strip() for line in log.splitlines() if "Error: " in line]
    if errors:
        detail += f" {errors[-1]}"
    return replace(state, outcome="failed", detail=detail)


def _silent_death(files: RankFiles, log: str, *, is_reported: bool) -> _Blame | None:
    """Return the first rank that ended without reporting a failure, if torchrun's log tells of one."""
    # torchrun lists the first to end last.
    for rank_text, status_text in reversed(_RANK_EXIT.findall(log)):
        rank = int(rank_text)
        status = int(status_text)
        if any(event.outcome == "failed" for event in files.events(rank)):
            continue
        if is_reported and status == -signal.SIGTERM:
            continue  # after one rank fails, torchrun stops the others in this way
        return _Blame(rank, _how_it_ended(files, rank, status))
    return None


def _how_it_ended(files: RankFiles, rank: int, status: int) -> str:
    if -status in set(signal.Signals):
        return f"rank {rank} was killed by {signal.Signals(-status).name}"
    text = f"rank {rank} exited with status {status}."
    lines = files.rank_log(rank).strip().splitlines()
    if lines:
        text += f" {lines[-1]}"
    return text


def _blaming_other_nodes(state: Scenario, files: RankFiles) -> Scenario:
    """Return the failure of a rank that lost its peer, put down to the ranks on the other nodes."""
    others = [rank for rank in range(files.plan.world) if rank not in files.plan.own_ranks]
    suspects = _name_ranks(files, others, "or")
    detail = f"{suspects} failed or was stopped; see that node's output. Here, {state.detail}"
    rank = others[0] if len(others) == 1 else None
    return replace(state, detail=detail, rank=rank)


def _hang(files: RankFiles) -> _Blame:
    """Return the rank that the others were waiting for when the time ran out."""
    heartbeats = files.heartbeats()
    nodes = files.plan.nodes
    if not heartbeats:
        if nodes.count > 1:
            return _Blame(None, f"the {nodes.count} nodes did not meet at {nodes.host}:{nodes.port}")
        return _Blame(None, "no rank started")

    # From the surest sign to the weakest.
    signs = {
        "never started": [rank for rank in files.plan.own_ranks if rank not in heartbeats],
        "fell silent": _silent_ranks(heartbeats),
        "kept the others waiting": _lagging_ranks(heartbeats),
    }
    for sign, ranks in signs.items():
        if not ranks:
            continue
        reason = f"{_name_ranks(files, ranks, 'and')} {sign}"
        if ranks[0] in heartbeats:
            reason += f", in {heartbeats[ranks[0]].at}"
        return _Blame(ranks[0], reason)

    first = min(heartbeats)
    return _Blame(None, f"no rank is behind the others; rank {first} is in {heartbeats[first].at}")


def _silent_ranks(heartbeats: Mapping[int, Heartbeat]) -> list[int]:
    latest = max(beat.time for beat in heartbeats.values())
    return [rank for rank, beat in heartbeats.items() if latest - beat.time > _SILENT_SECONDS]


def _lagging_ranks(heartbeats: Mapping[int, Heartbeat]) -> list[int]:
    """Return the ranks that have reached fewer collectives, or else those that are outside one while others wait."""
    most = max(beat.collectives for beat in heartbeats.values())
    behind = [rank for rank, beat in heartbeats.items() if beat.collectives < most]
    if behind:
        return behind
    if any(beat.communicating for beat in heartbeats.values()):
        return [rank for rank, beat in heartbeats.items() if not beat.communicating]
    return []


def _name_ranks(files: RankFiles, ranks: Sequence[int], conjunction: str) -> str:
    """Return the ranks in words, such as "rank 0 on a and rank 1 on b". Hosts are named only among several nodes."""
    heartbeats = files.heartbeats()
    names = []
    for rank in ranks[:_MOST_RANKS_NAMED]:
        if files.plan.nodes.count > 1 and rank in heartbeats:
            names.append(f"rank {rank} on {heartbeats[rank].host}")
        else:
            names.append(f"rank {rank}")
    if len(ranks) > _MOST_RANKS_NAMED:
        names.append(f"{len(ranks) - _MOST_RANKS_NAMED} more")
    return f" {conjunction} ".join(names)
