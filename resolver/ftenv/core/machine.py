"""What detection found on this machine."""

from msgspec import Struct
from msgspec.structs import replace

from ftenv.core.environment import Host
from ftenv.core.finding import Finding
from ftenv.core.target import Gpu, Target


class Machine(Struct, frozen=True):
    target: Target
    host: Host
    findings: tuple[Finding, ...]
    """What went wrong, or was worth noting, during detection."""
    amd_gpus: tuple[Gpu, ...] = ()
    """They are not in `target`, since only a ROCm torch can use them."""

    @property
    def amd_target(self) -> Target:
        """The machine as a ROCm torch sees it."""
        return replace(self.target, gpus=self.amd_gpus, driver=None, driver_cuda=None)
