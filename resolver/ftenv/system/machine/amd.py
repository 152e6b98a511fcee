"""The AMD GPUs that ROCm's kernel driver lists. Only their architectures are read."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ftenv.core.target import Gpu

_NODES = "sys/class/kfd/kfd/topology/nodes"
_AMD = re.compile(r"^vendor_id 4098$", re.MULTILINE)
# 90402 is gfx942, and 90010 is gfx90a. A CPU's node has 0.
_ARCHITECTURE = re.compile(r"^gfx_target_version ([1-9]\d?)(\d\d)(\d\d)$", re.MULTILINE)


def amd_gpus(variables: Mapping[str, str], root: Path = Path("/")) -> tuple[Gpu, ...]:
    """Return the GPUs that a ROCm torch would see on the system whose files are under `root`."""
    if not (root / "dev/kfd").exists():  # a container sees the host's nodes even without it
        return ()
    gpus = []
    for path in sorted((root / _NODES).glob("[0-9]*/properties"), key=lambda path: int(path.parent.name)):
        with suppress(OSError):  # another job's GPU
            properties = path.read_text()
            found = _ARCHITECTURE.search(properties)
            if found and _AMD.search(properties):
                major, minor, stepping = map(int, found.groups())
                gpus.append(Gpu(f"AMD gfx{major}{minor:x}{stepping:x}"))

    gpus = _chosen(gpus, variables.get("ROCR_VISIBLE_DEVICES"))
    return tuple(_chosen(gpus, variables.get("HIP_VISIBLE_DEVICES", variables.get("CUDA_VISIBLE_DEVICES"))))


def _chosen(gpus: list[Gpu], listed: str | None) -> list[Gpu]:
    """Return the GPUs at the listed indexes. UUIDs are not read, so a list of them keeps as many GPUs as it names."""
    if listed is None:
        return gpus
    entries = [entry.strip() for entry in listed.split(",")]
    if entries[0].startswith("GPU-"):
        return gpus[: len(entries)]
    return [gpu for index, gpu in enumerate(gpus) if str(index) in entries]
