"""--fix, with real uv."""

import io
import subprocess
import sys
from pathlib import Path

import pytest

from ftenv.cli.app import main
from ftenv.system.solvers.uv_process import run_uv
from support.nvml import A10G
from support.wheels import build_wheel

pytestmark = pytest.mark.lengthy

FIX = ("doctor", "--python", "env", "--with", "ddp", "--fix")


@pytest.fixture
def installed(index):
    def install(*words):
        run_uv(["venv", "--quiet", f"--python={sys.executable}", "env"])
        run_uv(["pip", "install", "--python=env", *words])

    return install


def only_links(monkeypatch):
    """In pip's settings, which uv does not read itself."""
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", "links")


def version(name):
    (info,) = Path("env").glob(f"lib/*/site-packages/{name}-*.dist-info")
    return info.stem.partition("-")[2]


def test_it_changes_nothing_until_it_is_confirmed(ftenv, installed, monkeypatch, capsys):
    installed("--no-deps", "torch==2.7.1", "torchvision==0.20.1")
    ran = ftenv(*FIX, stdin=b"y\n")
    assert ran.status == 1
    assert "torchvision: 0.20.1 -> 0.22.1" in ran.out
    assert "add --yes" in ran.out
    for answer, status, after in (("\n", 1, "0.20.1"), ("y\n", 0, "0.22.1")):
        monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
        sys.stdin.isatty = lambda: True
        assert main(FIX) == status
        assert version("torchvision") == after
        assert "[y/N]" in capsys.readouterr().err


def test_what_uv_brings_along_is_judged_too(ftenv, installed, monkeypatch):
    """The fixed transformers wants a newer numpy, and the newest one would break this torch."""
    build_wheel(Path("links"), "numpy", "1.26.0")
    installed("--find-links=links", "torch==2.2.2", "transformers==4.46.2", "numpy==1.26.0")
    build_wheel(Path("links"), "transformers", "4.46.3", ["numpy>1.26.0"])
    for release in ("1.26.4", "2.4.6"):
        build_wheel(Path("links"), "numpy", release)
    build_wheel(Path("links"), "torch", "2.2.2")
    only_links(monkeypatch)
    ran = ftenv(*FIX, "--yes", "--json")
    assert ran.json["fix"]["changes"] == {
        "numpy": {"from": "1.26.0", "to": "1.26.4"},
        "transformers": {"from": "4.46.2", "to": "4.46.3"},
    }
    assert ran.status == 0
    assert ran.json["fix"]["applied"] is True
    assert ran.json["environment"]["packages"]["numpy"] == "1.26.4"


def test_a_cpu_torch_gives_way_to_the_same_release_with_cuda(ftenv, installed, index, gpus):
    installed(f"--find-links={index.url}/whl/cpu/torch/", "torch==2.16.0+cpu")
    gpus(A10G, driver="595.45.04", cuda=13020)
    assert ftenv(*FIX, "--yes").status == 0
    assert version("torch") == "2.16.0"


def test_a_companion_comes_from_the_mirror_of_torchs_index(ftenv, installed, index):
    installed(f"--find-links={index.url}/whl/cu128/torch/", "--no-deps", "torch==2.7.1+cu128", "torchvision==0.20.1")
    assert ftenv(*FIX, "--yes").status == 0
    assert version("torchvision") == "0.22.1+cu128"


def test_an_index_that_is_down_leaves_the_environment_alone(ftenv, installed, index, monkeypatch):
    installed("--no-deps", "torch==2.7.1", "torchvision==0.20.1")
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"{index.url}/503")
    assert ftenv(*FIX, "--yes").status == 3
    assert version("torchvision") == "0.20.1"


def test_for_a_report_it_only_shows(ftenv):
    ran = ftenv("doctor", "--report", "-", "--fix", "--yes", "--json", stdin=b"torch==2.2.2\nnumpy==2.0.2")
    assert ran.status == 1
    assert ran.json["fix"]["command"] == "pip install numpy==1.26.4"
    assert ran.json["fix"]["applied"] is False


def test_a_vendors_torch_is_never_replaced(ftenv, installed, monkeypatch):
    build_wheel(Path("links"), "torch", "2.2.0a0+81ea7a4")
    build_wheel(Path("links"), "numpy", "1.26.4", ["torch>=2.5"])
    installed("--find-links=links", "torch==2.2.0a0+81ea7a4", "numpy==2.4.6")
    build_wheel(Path("links"), "torch", "2.5.1")
    only_links(monkeypatch)
    ran = ftenv(*FIX, "--yes")
    assert ran.status == 1
    assert "--keep torch" in ran.err
    assert version("torch") == "2.2.0a0+81ea7a4"


@pytest.mark.parametrize(
    ("record", "told"),
    [
        ('{"url": "file:///srv/fork", "dir_info": {"editable": true}}', "editable, from file:///srv/fork"),
        (
            '{"url": "https://git.test/v", "vcs_info": {"vcs": "git", "commit_id": "ab"}}',
            "from git+https://git.test/v@ab",
        ),
    ],
    ids=["editable", "git"],
)
def test_it_says_when_it_would_replace_the_users_own_install(ftenv, installed, record, told):
    installed("--no-deps", "torch==2.7.1", "torchvision==0.20.1")
    (info,) = Path("env").glob("lib/*/site-packages/torchvision-*.dist-info")
    (info / "direct_url.json").write_text(record)
    ran = ftenv(*FIX, "--json")
    assert f"replaces your own install of torchvision ({told})" in ran.err
    assert list(ran.json["fix"]["replaces"]) == ["torchvision"]


def test_it_installs_what_a_named_feature_lacks(ftenv, installed):
    installed("torch==2.10.0", "transformers==5.27.1")
    assert ftenv("doctor", "--python", "env", "--with", "fsdp", "--fix", "--yes").status == 0
    assert version("accelerate") == "1.16.0"


def test_the_printed_command_works_in_a_venv_without_pip(ftenv, installed):
    installed("--no-deps", "torch==2.2.2", "numpy==2.4.6")
    fix = ftenv("doctor", "--python", "env", "--json").json["findings"][0]["fix"]
    subprocess.run(fix.rpartition("environment: ")[2], shell=True, check=True, capture_output=True)
    assert version("numpy") == "1.26.4"


def test_a_release_that_the_index_lacks_gives_way_to_the_next(ftenv, installed, monkeypatch):
    installed("torch==2.5.1", "transformers==4.46.2")
    build_wheel(Path("links"), "transformers", "4.47.1")
    only_links(monkeypatch)
    assert ftenv(*FIX, "--yes").status == 0
    assert version("transformers") == "4.47.1"


def test_a_healthy_environment_does_not_load_the_planner(installed):
    installed("torch==2.16.0")
    command = [sys.executable, "-X", "importtime", "-m", "ftenv", "doctor", "--python", "env"]
    imports = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert "ftenv.judge.fixes.wording" in imports
    assert "ftenv.judge.planner" not in imports
    assert "pysat" not in imports
