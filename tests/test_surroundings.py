"""ftenv as a batch job or a container starts it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ftenv import api
from support.wheels import build_project

pytestmark = pytest.mark.lengthy
A100 = "--gpu A100 --driver 580"
FTENV = f"{sys.executable} -m ftenv"
HOMELESS = """
import pwd, sys
def unknown(_): raise KeyError
pwd.getpwuid = unknown
from ftenv.cli.app import main
sys.exit(main())
"""
COMMANDS = (
    f"lock left {A100}",
    "lock --check",
    "sync",
    "doctor --python .venv --format markdown",
    "explain run.log --json",
    "build --dockerfile-only",
    "matrix show --gpu A100",
    "completion bash",
)


@pytest.fixture(autouse=True)
def project(index):
    Path("run.log").write_text("OSError: no")


def shell(line, **variables):
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", line],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        errors="replace",
    )


def test_without_a_home_folder(monkeypatch):
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "UV_CACHE_DIR"):
        monkeypatch.delenv(name)
    for command in COMMANDS:
        done = subprocess.run([sys.executable, "-c", HOMELESS, *command.split()], capture_output=True, text=True)
        assert done.returncode == 0, (command, done.stderr)
    assert not Path("~").exists()
    assert not Path(".uv_cache").exists()


@pytest.mark.parametrize("streams", [">&-", "<&- >&- 2>&-", "2>&1 | true"])
def test_with_closed_streams_the_work_is_done_and_the_status_is_the_verdict(streams):
    for command in (*COMMANDS, "--help"):
        done = shell(f"{FTENV} {command} {streams}")
        assert "Traceback" not in done.stderr
        assert "Exception ignored" not in done.stderr
        assert done.returncode == 0 or command == "--help", (command, done.stderr)
    assert shell(f"{FTENV} doctor --python .venv --with qlora --json {streams}").returncode == 1


def test_a_full_disk_under_standard_output():
    done = shell(f"{FTENV} explain run.log --json >/dev/full")
    assert done.returncode == 1
    assert done.stderr == "error: [Errno 28] No space left on device\n"


def test_a_path_that_is_not_utf8():
    folder = Path(os.fsdecode(b"caf\xe9"))
    build_project(folder / "p", "mine")
    (folder / "r.txt").write_text("left")
    (folder / "run.log").write_text("OSError: no")
    refused = shell(f"{FTENV} lock -r {folder}/r.txt {A100}")
    assert refused.returncode == 2
    assert "is not UTF-8; rename" in refused.stderr
    assert api.lock("left", target=api.Target(gpu="A100"), folder=folder).packages["left"] == "1.0"
    inside = (f"lock r.txt {A100}", *COMMANDS[1:], f"lock ./p {A100}", "init", "smoke --junit j.xml")
    outside = (f"lock {folder}/p {A100}", f"sync {folder} --json", f"explain {folder}/run.log", f"init {folder}/new")
    for line in (*(f"cd {folder}; {FTENV} {each}" for each in inside), *(f"{FTENV} {each}" for each in outside)):
        done = shell(line)
        assert "Traceback" not in done.stderr, line
        assert "panicked" not in done.stderr, line


@pytest.mark.parametrize("variables", [{}, {"PYTHONPATH": ":/nowhere"}], ids=["plain", "PYTHONPATH"])
def test_no_module_of_the_current_folder_is_imported(variables):
    build_project(Path("p"), "mine")
    early = ("__future__", "re", "enum") if not variables else ()  # Python itself reads PYTHONPATH before ftenv starts
    for name in ("pip", "piptools", "click", "yaml", "json", "platform", "email", "random", "uv", *early):
        Path(f"{name}.py").write_text("open('imported', 'a').write(__name__)")
    for command in (*COMMANDS[:4], f"lock ./p {A100} --resolver pip-tools", "build --dockerfile-only"):
        done = shell(f"{FTENV} {command}", **variables)
        assert not Path("imported").exists(), command
        assert done.returncode == 0, (command, done.stderr)
