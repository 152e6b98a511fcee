"""Where the smoke train runs."""

from dataclasses import dataclass, field

from ftenv.core.target import Target
from ftenv.system.smoke.nodes import Nodes

CPU_RANKS = 2


@dataclass(frozen=True)
class SmokePlan:
    device: str
    ranks: int
    """On each node."""
    gpu: str | None = None
    nodes: Nodes = field(default_factory=Nodes)

    @property
    def world(self) -> int:
        return self.ranks * self.nodes.count

    @property
    def own_ranks(self) -> range:
        return range(self.nodes.rank * self.ranks, (self.nodes.rank + 1) * self.ranks)

    @property
    def where(self) -> str:
        backend = "cpu-gloo" if self.device == "cpu" else "nccl" if self.world > 1 else "cuda"
        return f"{backend} x{self.world}"

    @property
    def gpus(self) -> int:
        return self.world if self.device == "cuda" else 0

    def describe(self) -> str:
        nodes = f", across {self.nodes.count} nodes" * (self.nodes.count > 1)
        if self.device == "cpu":
            return f"{self.world} CPU rank{'s' * (self.world > 1)} with gloo{nodes}"
        return f"{self.world} x {self.gpu}{' with NCCL' * (self.world > 1)}{nodes}"


def plan_for(target: Target) -> SmokePlan:
    if not target.gpus:
        return SmokePlan("cpu", CPU_RANKS)
    # NCCL cannot join MIG instances.
    ranks = 1 if any(gpu.mig for gpu in target.gpus) else len(target.gpus)
    return SmokePlan("cuda", ranks, " and ".join(dict.fromkeys(gpu.name for gpu in target.gpus[:ranks])))
