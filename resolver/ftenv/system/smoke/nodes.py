"""The nodes that train together, from flags or from Slurm."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ftenv.core.errors import InputError
from ftenv.core.secrets.text import excerpt

_TORCHRUN_PORT = 29500
_ENDPOINT = re.compile(r"(?P<host>[\w][\w.-]*|\[[0-9a-fA-F:]+\])(:(?P<port>\d{1,5}))?", re.ASCII)


@dataclass(frozen=True)
class Nodes:
    count: int = 1
    rank: int = 0
    host: str = "127.0.0.1"
    port: int | None = None
    """None for any that is free, which only one node can choose."""


def nodes_from(count: int | None, rank: int | None, endpoint: str | None, variables: Mapping[str, str]) -> Nodes:
    """Each flag overrides what `srun` says. A batch script's own shell, or an interactive one, is a single node."""
    step = {} if "SLURM_PTY_PORT" in variables else variables
    in_step = _number(step, "SLURM_STEP_NUM_NODES") or 1
    count = in_step if count is None else count
    if count > 1 and in_step > 1:
        if (tasks := _number(step, "SLURM_STEP_NUM_TASKS") or in_step) != in_step:
            raise InputError(f"srun started {tasks} tasks on {in_step} nodes; give it --ntasks-per-node=1")
        rank = _number(step, "SLURM_NODEID") if rank is None else rank
        # Jobs that share a node get different ports, below those that Linux hands out.
        port = 20000 + (_number(step, "SLURM_JOB_ID") or 0) % 10000
        endpoint = endpoint or (
            f"{_first_host(listed)}:{port}" if (listed := step.get("SLURM_STEP_NODELIST")) else None
        )
    if count > 1 and (rank is None or endpoint is None):
        raise InputError(f"{count} nodes need --node-rank and --rdzv-endpoint, or to be started by srun")
    if (rank or 0) >= count:
        raise InputError(f"--node-rank counts from 0, so it must be below --nnodes, which is {count}")
    if endpoint is None:
        return Nodes()
    parts = _ENDPOINT.fullmatch(endpoint)
    if parts is None or not 0 < int(parts["port"] or _TORCHRUN_PORT) < 2**16:
        raise InputError(f"--rdzv-endpoint takes node 0's HOST[:PORT], not {excerpt(endpoint, 80)!a}")
    return Nodes(count, rank or 0, parts["host"], int(parts["port"] or _TORCHRUN_PORT))


def _number(variables: Mapping[str, str], name: str) -> int | None:
    text = variables.get(name, "")
    return int(text) if text.isdecimal() else None


def _first_host(hostlist: str) -> str:
    """Of Slurm's rack[1-2]-gpu[03,07],other. scontrol is seldom in a container."""
    return re.sub(r"\[(\d+)[^\]]*\]", r"\1", hostlist).partition(",")[0]
