import pytest
from packaging.version import Version

from ftenv.core.environment import Host
from ftenv.system.machine.host import detect_host


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def test_an_empty_system_is_all_unknown(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert detect_host(tmp_path) == Host()


@pytest.mark.parametrize(("limit", "mb"), [("max", 4096), (str(2**30), 1024), (str(2**40), 4096)])
def test_ram_is_the_lower_of_the_machines_and_the_containers(tmp_path, limit, mb):
    write(tmp_path / "proc/meminfo", "MemTotal:        4194304 kB\nMemFree: 1 kB\n")
    write(tmp_path / "sys/fs/cgroup/memory.max", limit)
    assert detect_host(tmp_path).ram_mb == mb


def test_container_and_shared_memory(tmp_path):
    write(tmp_path / "run/.containerenv", "")
    (tmp_path / "dev/shm").mkdir(parents=True)
    found = detect_host(tmp_path)
    assert found.container == "podman"
    assert found.shm_mb > 0


def test_cuda_home_wins_over_path_as_in_torch(tmp_path, monkeypatch):
    for name, release in (("home", "12.4"), ("path", "11.8")):
        write(tmp_path / name / "bin/nvcc", f"#!/bin/sh\necho 'Cuda compilation tools, release {release}, V0'\n")
    monkeypatch.setenv("PATH", str(tmp_path / "path/bin"))
    assert detect_host(tmp_path).nvcc == Version("11.8")
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "home"))
    assert detect_host(tmp_path).nvcc == Version("12.4")


@pytest.mark.parametrize(
    ("limit", "granted", "kb"), [("65536", "0", 64), ("unlimited", "0", None), ("65536", "4000", None)]
)
def test_the_memlock_limit_unless_the_process_is_exempt(tmp_path, limit, granted, kb):
    write(tmp_path / "proc/self/limits", f"Max open files  1024  1024  files\nMax locked memory  {limit}  8  bytes\n")
    write(tmp_path / "proc/self/status", f"CapEff:\t{granted:0>16}\n")
    write(tmp_path / "dev/infiniband/uverbs0", "")
    found = detect_host(tmp_path)
    assert found.memlock_kb == kb
    assert found.rdma is True
