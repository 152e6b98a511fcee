"""Detects the host around the GPUs."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

from packaging.version import Version

from ftenv.core.environment import Host

_MB = 2**20
_CAP_IPC_LOCK = 1 << 14  # the capability that frees a process from the limit on locked memory
_ARCH_ALIASES = {"amd64": "x86_64", "arm64": "aarch64"}
_CONTAINER_MARKERS = {".dockerenv": "docker", "run/.containerenv": "podman", ".singularity.d": "apptainer"}
_CGROUP_MEMORY_LIMITS = ("sys/fs/cgroup/memory.max", "sys/fs/cgroup/memory/memory.limit_in_bytes")


def detect_arch() -> str:
    """Return the CPU architecture, as wheels for Linux name it."""
    machine = platform.machine().lower()
    return _ARCH_ALIASES.get(machine, machine)


def detect_glibc() -> Version | None:
    """Return glibc's major and minor version, or None on a system with another C library."""
    name, version = platform.libc_ver()
    if name != "glibc":
        return None
    major_and_minor = version.split(".")[:2]
    return Version(".".join(major_and_minor))


def detect_host(root: Path = Path("/")) -> Host:
    """Return the facts of the system whose files are under `root`."""
    return Host(
        container=_container(root),
        shm_mb=_shm_mb(root),
        ram_mb=_ram_mb(root),
        nvcc=_nvcc_version(root),
        memlock_kb=_memlock_kb(root),
        rdma=any(root.glob("dev/infiniband/uverbs*")),
    )


def _container(root: Path) -> str | None:
    if "KUBERNETES_SERVICE_HOST" in os.environ:
        return "kubernetes"
    for marker, kind in _CONTAINER_MARKERS.items():
        if (root / marker).exists():
            return kind
    return None


def _shm_mb(root: Path) -> int | None:
    shm = root / "dev/shm"
    if not shm.is_dir():
        return None
    return shutil.disk_usage(shm).total // _MB


def _ram_mb(root: Path) -> int | None:
    """Return the machine's memory, or the container's limit if that is lower."""
    sizes = []
    if total_kb := re.search(r"MemTotal:\s+(\d+)", _read(root / "proc/meminfo")):
        sizes.append(int(total_kb[1]) * 1024)
    for file in _CGROUP_MEMORY_LIMITS:
        if limit := re.search(r"\d+", _read(root / file)):
            sizes.append(int(limit[0]))
    return min(sizes) // _MB if sizes else None


def _memlock_kb(root: Path) -> int | None:
    """Return the limit on locked memory, or None if none applies to this process."""
    limit = re.search(r"Max locked memory +(\d+)", _read(root / "proc/self/limits"))
    if limit is None:
        return None
    capabilities = re.search(r"CapEff:\s+([0-9a-f]+)", _read(root / "proc/self/status"))
    if capabilities and int(capabilities[1], 16) & _CAP_IPC_LOCK:
        return None
    return int(limit[1]) // 1024


def _read(path: Path) -> str:
    """Return the file's text, or nothing if it cannot be read."""
    try:
        return path.read_text()
    except OSError:
        return ""


def _nvcc_version(root: Path) -> Version | None:
    """Return the version of the toolkit that torch would build extensions with."""
    try:
        result = subprocess.run([_find_nvcc(root), "--version"], capture_output=True, timeout=10, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return None
    release = re.search(rb"release (\d+\.\d+)", result.stdout)
    return Version(release[1].decode()) if release else None


def _find_nvcc(root: Path) -> Path | str:
    """Look for nvcc in torch's order. The file may not exist."""
    if home := os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH"):
        return Path(home, "bin/nvcc")
    return shutil.which("nvcc") or root / "usr/local/cuda/bin/nvcc"
