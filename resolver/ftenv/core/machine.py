"""What detection found on this machine."""

from msgspec import Struct

from ftenv.core.environment import Host
from ftenv.core.finding import Finding
from ftenv.core.target import Target


class Machine(Struct, frozen=True):
    target: Target
    host: Host
    findings: tuple[Finding, ...]
    """What went wrong, or was worth noting, during detection."""
