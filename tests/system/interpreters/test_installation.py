"""From files on disk, through the probe, to findings."""

import subprocess
import sys
from pathlib import Path

import pytest

from ftenv.core.target import Target
from ftenv.database.database import load_database
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.system.interpreters.interpreter import interpreter_from
from ftenv.system.interpreters.probe import probe_source
from support.judge import ids, judge

SITE = Path("site")
PRELOADING = """
def _load_global_deps():
    try:
        maps = open("/proc/self/maps").read()
        _preload_cuda_deps("nvjitlink", "libnvJitLink.so.*[0-9]")
    except OSError:
        pass
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def install(name, version, *requires, site=SITE, files=None):
    info = site / f"{name.replace('-', '_')}-{version}.dist-info"
    lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {line}" for line in requires)]
    write(info / "METADATA", "\n".join([*lines, "", "Requires-Dist: from-the-readme"]))
    record = ""
    for file, text in (files or {}).items():
        write(site / file, text)
        record += f"{file},sha256=x,{len(text)}\n"
    write(info / "RECORD", record)


def findings(*before):
    """With SITE as the environment's own folder, and others `before` it. A container's comes after."""
    path = [str(folder.absolute()) for folder in (*before, SITE, Path("container"))]
    start = f"import sys; sys.path[:0] = {path}; sys.prefix = {path[-2]!r}; exec(sys.argv[1])"
    output = subprocess.run([sys.executable, "-S", "-c", start, probe_source()], capture_output=True, check=True).stdout
    report = evaluate(interpreter_from(Path(), output).environment, Target(), load_database())
    return {finding.id: finding for finding in report.findings}


def test_declared_requirements():
    install("torch", "2.6.0a0+abc", "cuda-toolkit[cublas]", 'colorama; os_name == "nt"', "not a requirement")
    install("cuda-toolkit", "13.0", 'nvidia-cublas==13.*; extra == "cublas"', 'nvidia-nvcc; extra == "nvcc"')
    install("accelerate", "1.16.0", "Torch>=2.6", "PyYAML>=6", 'pytest; extra == "test"')
    install("pyyaml", "5.4")
    install("unrelated", "1", "pyyaml<5")
    severities = {name: each.severity for name, each in findings().items() if name.startswith("requirement")}
    assert severities == {
        "requirement-accelerate-pyyaml": "warning",
        "requirement-cuda-toolkit-nvidia-cublas": "warning",
        "requirement-unrelated-pyyaml": "info",
    }


def test_duplicates():
    install("numpy", "1.26.4")
    install("numpy", "2.0.2")
    install("peft", "0.22.0")
    install("peft", "0.13.2", site=Path("user"))
    install("datasets", "5.2.0")
    install("datasets", "2.8.0", site=Path("container"))
    install("datasets", "5.2.0", site=Path("user"))
    titles = {each.title for name, each in findings(Path("user")).items() if name.startswith("duplicate")}
    assert titles == {
        "numpy is installed as both 1.26.4 and 2.0.2",
        "peft 0.13.2 hides this environment's 0.22.0",
    }


def test_cuda_wheels_that_share_a_file():
    library = "nvidia/nccl/lib/libnccl.so.2"
    install("torch", "2.5.1+cu124", "nvidia-nccl-cu12")
    install("nvidia-nccl-cu11", "2.14.3", files={library: "old"})
    install("nvidia-nccl-cu12", "2.21.5", files={library: "newer"})
    assert [(name, each.severity) for name, each in findings().items()] == [("cuda-wheels-mixed", "info")]
    write(SITE / library, "old")
    (finding,) = findings().values()
    assert finding.severity == "error"
    assert "overwritten by nvidia-nccl-cu11" in finding.title
    (SITE / library).unlink()
    assert findings()["cuda-library-damaged"].title.endswith("is missing")


@pytest.mark.parametrize(("other", "found"), [("9.1.0.70", ["cuda-wheels-mixed"]), ("8.5.0.96", [])])
def test_in_a_list_only_the_names_tell(other, found):
    assert ids(judge(f"torch==2.5.1 nvidia-cudnn-cu12==9.1.0.70 nvidia-cudnn-cu11=={other}").warnings) == found


def link(path, *needed, tags="--disable-new-dtags", search=()):
    path.parent.mkdir(parents=True, exist_ok=True)
    flags = [f"-Wl,-soname,{path.name},--no-as-needed,{tags}", *(f"-Wl,-rpath,$ORIGIN/{each}" for each in search)]
    subprocess.run(["cc", "-shared", "-nostdlib", "-o", path, *flags, *needed, "-xassembler", "/dev/null"], check=True)
    return path


def test_shadowing_is_what_the_real_loader_does(monkeypatch):
    """torch asks for cuSPARSE through an RPATH, and cuSPARSE for nvJitLink through a RUNPATH."""
    install("torch", "2.5.1+cu124")
    jit = link(SITE / "nvidia/nvjitlink/lib/libnvJitLink.so.12")
    sparse = SITE / "nvidia/cusparse/lib/libcusparse.so.12"
    link(sparse, jit, tags="--enable-new-dtags", search=["../../nvjitlink/lib"])
    core = link(SITE / "torch/_C.abi.so", sparse, search=["../nvidia/cusparse/lib", "../nvidia/nvjitlink/lib"])
    system = Path("cuda").absolute()
    system.mkdir()
    for own in (jit, sparse):
        (system / f"{own.name}.1.105").write_bytes(own.read_bytes())
        (system / own.name).symlink_to(f"{own.name}.1.105")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(system))
    loaded = subprocess.run(["ldd", core], capture_output=True, text=True, check=True).stdout
    assert f"{system}/{jit.name}" in loaded
    assert f"{system}/{sparse.name}" not in loaded

    finding = findings()["cuda-library-shadowed"]
    assert finding.severity == "error"
    assert jit.name in finding.cause
    assert sparse.name not in finding.cause

    write(SITE / "torch/__init__.py", PRELOADING)
    assert findings() == {}

    (SITE / "torch/__init__.py").unlink()
    (system / jit.name).unlink()
    newer = (system / f"{jit.name}.1.105").rename(system / f"{jit.name}.8.93")
    (system / jit.name).symlink_to(newer)
    assert findings() == {}
