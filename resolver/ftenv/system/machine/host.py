"""The host around the GPUs."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

from packaging.version import Version

from ftenv.core.environment import Host

_MB = 2**20
_CAP_IPC_LOCK = 1 << 14


def arch() -> str:
    machine = platform.machine().lower()
    return {"amd64": "x86_64", "arm64": "aarch64"}.get(machine, machine)


def glibc() -> Version | None:
    name, version = platform.libc_ver()
    return Version(".".join(version.split(".")[:2])) if name == "glibc" else None


def host(root: Path = Path("/")) -> Host:
    shm = root / "dev/shm"
    return Host(
        container=_container(root),
        shm_mb=shutil.disk_usage(shm).total // _MB if shm.is_dir() else None,
        ram_mb=_ram_mb(root),
        nvcc=_nvcc(root),
        memlock_kb=_memlock_kb(root),
        rdma=any(root.glob("dev/infiniband/uverbs*")),
    )


def _container(root: Path) -> str | None:
    if "KUBERNETES_SERVICE_HOST" in os.environ:
        return "kubernetes"
    markers = {".dockerenv": "docker", "run/.containerenv": "podman", ".singularity.d": "apptainer"}
    return next((kind for marker, kind in markers.items() if (root / marker).exists()), None)


def _ram_mb(root: Path) -> int | None:
    """The machine's memory, or the container's limit if that is lower."""
    sizes = [int(kb) * 1024 for kb in re.findall(r"MemTotal:\s+(\d+)", _read(root / "proc/meminfo"))]
    for limit in ("memory.max", "memory/memory.limit_in_bytes"):
        sizes += map(int, re.findall(r"\d+", _read(root / "sys/fs/cgroup" / limit)))
    return min(sizes) // _MB if sizes else None


def _memlock_kb(root: Path) -> int | None:
    limit = re.search(r"Max locked memory +(\d+)", _read(root / "proc/self/limits"))
    granted = re.search(r"CapEff:\s+([0-9a-f]+)", _read(root / "proc/self/status"))
    is_exempt = granted and int(granted[1], 16) & _CAP_IPC_LOCK
    return int(limit[1]) // 1024 if limit and not is_exempt else None


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def _nvcc(root: Path) -> Version | None:
    """The toolkit that torch would build extensions with, looked for in torch's order."""
    home = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH")
    nvcc = Path(home, "bin/nvcc") if home else shutil.which("nvcc") or root / "usr/local/cuda/bin/nvcc"
    try:
        banner = subprocess.run([nvcc, "--version"], capture_output=True, timeout=10, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(rb"release (\d+\.\d+)", banner)
    return Version(found[1].decode()) if found else None
