"""Where a lock's packages come from, and what can install it."""

import hashlib
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import trustme
from packaging.pylock import Pylock
from packaging.tags import sys_tags
from uv import find_uv_bin

from support.servers import serve
from support.venvs import installed
from support.wheels import build_all, build_project, build_wheel, commit

pytestmark = pytest.mark.lengthy

A100 = ("--gpu", "A100", "--driver", "580.65.06")
B200 = ("--gpu", "B200", "--driver", "570.172.08")
BACKEND = "[build-system]\nrequires = []\nbuild-backend = 'b'\nbackend-path = ['.']"
RESOLVERS = pytest.mark.parametrize("resolver", ["uv", "pip-tools"])


@RESOLVERS
def test_pytorchs_index_where_the_pins_and_the_gpu_demand_it(lock, resolver):
    pins = lock("torchvision==0.22.1", "numpy", *B200, "--resolver", resolver)
    assert pins == {"torch": "2.7.1+cu128", "torchvision": "0.22.1+cu128", "numpy": "2.4.6"}
    assert "not the default 2.7.1: its CUDA 12.6 build has no kernels for B200" in lock.last.out


@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_the_requirements_file_installs_with_plain_tools(lock, venv, index, tool):
    pins = lock("torch==2.7.1", "datasets", *B200)
    python = venv()
    command = [find_uv_bin(), "pip"] if tool == "uv" else [sys.executable, "-m", "pip"]
    chosen = ["install", "--python", python] if tool == "uv" else ["--python", python, "install"]
    flags = ["--require-hashes", "-r", "requirements.lock.txt", "--index-url", f"{index.url}/simple"]
    subprocess.run([*command, *chosen, *flags], check=True, capture_output=True)
    assert installed(python) == pins


@pytest.mark.parametrize(("pin", "flags"), [("2.5.1+cu121", A100), ("2.16.0+cpu", ("--gpu", "cpu"))])
def test_a_pinned_build(lock, pin, flags):
    assert lock(f"torch=={pin}", *flags) == {"torch": pin}


def test_a_companions_tag_chooses_the_build(lock):
    assert lock("torchvision==0.22.1+cu128", *A100)["torch"] == "2.7.1+cu128"


def test_a_kept_build_stays_on_its_index(lock):
    assert lock("torch==2.7.1", *B200) == {"torch": "2.7.1+cu128"}
    assert lock("torch", *B200) == {"torch": "2.7.1+cu128"}
    assert lock("--upgrade") == {"torch": "2.10.0"}


def test_a_cpu_build_is_refused_for_a_gpu(ftenv, index):
    assert ftenv("lock", "torch==2.16.0+cpu", *A100, "--json").ids == ["torch-without-cuda"]


def test_another_build_of_a_pinned_torch_suits_a_pinned_bitsandbytes(lock):
    assert lock("torch==2.5.1", "bitsandbytes==0.41.1", *A100)["torch"] == "2.5.1+cu121"


def test_the_users_own_index_is_enough_if_it_has_the_build(lock, index, monkeypatch):
    monkeypatch.setenv("FTENV_TORCH_INDEX", f"{index.url}/500")
    Path("r.txt").write_text(f"--extra-index-url {index.url}/whl/cu128\ntorch==2.7.1\n")
    assert lock("r.txt", *B200)["torch"] == "2.7.1+cu128"


def test_the_address_of_pytorchs_index_comes_from_uv(lock, index, monkeypatch):
    index.authority = trustme.CA()
    index.authority.cert_pem.write_to_path("ca.pem")
    monkeypatch.delenv("FTENV_TORCH_INDEX")
    monkeypatch.setenv("SSL_CERT_FILE", str(Path("ca.pem").absolute()))
    monkeypatch.setenv("HTTPS_PROXY", index.url)
    assert lock("torch==2.7.1", *B200)["torch"] == "2.7.1+cu128"
    (link,) = tomllib.loads(Path("ftenv.lock").read_text())["torch_links"]
    assert link.startswith("https://")
    assert link.endswith("/whl/cu128/torch/")


def test_pytorchs_index_out_of_reach_says_why_it_was_needed(ftenv, index):
    ran = ftenv("lock", "torch==2.7.1", *B200, "--torch-index", f"{index.url}/503", "--json")
    assert ran.status == 3
    assert ran.ids == ["torch-gpu-unsupported"]
    assert "cu128 build from PyTorch's index" in ran.json["error"]


@RESOLVERS
@pytest.mark.parametrize("where", ["http://127.0.0.1:1", "{}/401", "{}/500"])
def test_an_index_that_fails_is_exit_3(ftenv, index, monkeypatch, resolver, where):
    monkeypatch.setenv("UV_DEFAULT_INDEX", where.format(index.url).replace("//", "//me:s3cret@"))
    ran = ftenv("lock", "torch", *A100, "--resolver", resolver)
    assert ran.status == 3
    assert not Path("ftenv.lock").exists()
    assert "s3cret" not in ran.out + ran.err


def test_uv_is_given_pips_settings(lock, index, monkeypatch):
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    Path("pip.conf").write_text(f"[global]\nindex-url = {index.url}/private\n".replace("//", "//me:s3cret@"))
    monkeypatch.setenv("PIP_CONFIG_FILE", "pip.conf")
    assert "left" in lock("left", *A100)
    assert "127.0.0.1" not in Path("ftenv.lock").read_text()


def test_credentials_reach_no_file_and_sync_still_gets_in(ftenv, lock, index, monkeypatch):
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    Path("r.txt").write_text(f"--index-url {index.url}/private\nleft\n".replace("//", "//me:s3cret@"))
    lock("r.txt", *A100, "--format", "pylock")
    written = "".join(Path(name).read_text() for name in ("ftenv.lock", "requirements.lock.txt", "pylock.toml"))
    assert f"{index.url}/private" in written
    assert "s3cret" not in written + lock.last.out
    assert ftenv("sync").status == 0


def test_pip_tools_gives_the_same_lock_as_uv(lock):
    request = ("torch==2.5.1", "transformers>=4.46,<=4.46.2", "peft", "--with", "fsdp", *A100)
    packages = []
    for resolver in ("uv", "pip-tools"):
        lock(*request, "--resolver", resolver, "--upgrade")
        packages.append(tomllib.loads(Path("ftenv.lock").read_text())["packages"])
    assert packages[0] == packages[1]


def test_pip_tools_names_a_conflict_and_its_own_limit(ftenv, index):
    ran = ftenv("lock", "torch==2.8.0", "torchvision==0.20.1", *A100, "--resolver", "pip-tools")
    assert ran.status == 1
    assert "Traceback" not in ran.err
    assert "torchvision" in ran.err
    ran = ftenv("lock", *A100, "--resolver", "pip-tools", "--python-version", "3.9")
    assert ran.status == 2
    assert "wanted: Python 3.9" in ran.err


def test_pylock_is_valid_and_installs_without_an_index(lock, venv, monkeypatch):
    pins = lock("torch==2.7.1", "datasets", *B200, "--format", "pylock")
    python = venv()
    document = Pylock.from_dict(tomllib.loads(Path("pylock.toml").read_text()))
    assert {package.name: str(package.version) for package in document.packages} == pins
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    subprocess.run([find_uv_bin(), "pip", "sync", "--python", python, "pylock.toml"], check=True, capture_output=True)
    assert installed(python) == pins


def test_local_wheels_survive_moving_the_project(ftenv, lock, monkeypatch, tmp_path):
    project = tmp_path / "project"
    build_wheel(project / "my wheels", "found", "1.0")
    named = build_wheel(project / "vendor", "named", "2.0", ["left"])
    monkeypatch.chdir(project)
    Path("r.txt").write_text(f"-f 'my wheels'\nfound\n./vendor/{named.name}\n")
    pins = lock("r.txt", *A100)
    assert "# No hashes" not in Path("requirements.lock.txt").read_text()
    assert str(tmp_path) not in Path("ftenv.lock").read_text() + Path("requirements.lock.txt").read_text()
    monkeypatch.chdir(tmp_path)
    project.rename("moved")
    assert ftenv("lock", "--check", "-o", "moved").status == 0
    assert ftenv("sync", "moved").status == 0
    assert installed(Path("moved/.venv")) == pins


def test_a_local_wheel_of_a_published_release_is_hashed_too(lock, monkeypatch):
    wheel = build_wheel(Path("built"), "left", "1.0", tag=f"{next(sys_tags())}")
    monkeypatch.setenv("UV_FIND_LINKS", "built")
    lock("left", "--gpu", "cpu")
    assert hashlib.sha256(wheel.read_bytes()).hexdigest() in Path("requirements.lock.txt").read_text()


def test_a_failed_build_shows_its_error_without_the_traceback(ftenv, index):
    Path("broken").mkdir()
    Path("broken/pyproject.toml").write_text(BACKEND)
    Path("broken/b.py").write_text("import torch")
    ran = ftenv("lock", "./broken", *A100)
    assert ran.status == 1
    assert "No module named 'torch'" in ran.err
    assert "Traceback" not in ran.err


def test_git_and_editable_sources(ftenv, lock, tmp_path):
    for name in ("cloned", "edited"):
        build_project(tmp_path / name, name, ["left"])
    revision = commit("cloned")
    Path("r.txt").write_text(f"git+{tmp_path.as_uri()}/cloned\n-e ./edited\n")
    assert lock("r.txt", *A100).keys() == {"cloned", "edited", "left", "torch"}
    text = Path("requirements.lock.txt").read_text()
    assert f"cloned@{revision}" in text
    assert "-e ./edited" in text
    assert "--hash" not in text
    assert ftenv("sync").status == 0
    assert installed(Path(".venv")).keys() == {"cloned", "edited", "left", "torch"}

    Path("cloned/news").touch()
    commit("cloned")
    lock()
    assert revision in Path("ftenv.lock").read_text()
    lock("--upgrade", "cloned")
    assert revision not in Path("ftenv.lock").read_text()


@RESOLVERS
def test_a_files_options_reach_the_solver_and_the_installer(ftenv, lock, index, monkeypatch, resolver):
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    monkeypatch.setenv("TOKEN", "s3cret")
    build_wheel(Path("wheels"), "early", "1.0")
    build_wheel(Path("wheels"), "early", "2.0rc1")
    Path("r.txt").write_text(
        f"-i {index.url.replace('//', '//me:${TOKEN}@')}/private\n--trusted-host 127.0.0.1\n"
        "--pre\n--only-binary :all:\n-f wheels\nearly\n"
    )
    assert lock("r.txt", *A100, "--resolver", resolver)["early"] == "2.0rc1"
    assert "me:${TOKEN}@" in Path("requirements.lock.txt").read_text()
    assert ftenv("sync").status == 0
    assert installed(Path(".venv"))["early"] == "2.0rc1"


@pytest.mark.parametrize("setting", ["UV_DEFAULT_INDEX", "UV_INDEX_URL", "uv.toml", "PIP_EXTRA_INDEX_URL"])
def test_a_files_index_wins_over_the_settings(ftenv, lock, index, monkeypatch, tmp_path, setting):
    """Both have a package of the private name, and the settings' is the newer."""
    build_all(tmp_path / "own/simple", {"left": {"0.5": []}, "torch": {"2.10.0": []}})
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    if setting == "uv.toml":
        Path("uv.toml").write_text(f"[[index]]\nurl = '{index.url}/simple'\ndefault = true\n")
    else:
        monkeypatch.setenv(setting, f"{index.url}/simple")
    with serve(tmp_path / "own") as own:
        Path("r.txt").write_text(f"--index-url {own.url}/simple\nleft\n")
        assert lock("r.txt", *A100)["left"] == "0.5"
        assert ftenv("sync").status == 0
    assert installed(Path(".venv"))["left"] == "0.5"
    assert index.requests == []
    assert f"--index-url {own.url}/simple" in Path("requirements.lock.txt").read_text()


def test_the_login_of_uvs_own_index_serves_a_file_that_names_it(ftenv, lock, index, monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"{index.url}/private".replace("//", "//me:s3cret@"))
    Path("r.txt").write_text(f"--index-url {index.url}/private/\nleft\n")
    assert "left" in lock("r.txt", *A100)
    assert ftenv("sync").status == 0
