"""The trial, with real uv and tiny wheels."""

import datetime
import os
import sys
import time
from pathlib import Path

import pytest

from ftenv.commands.trial import Trial
from ftenv.core.errors import FtenvError, InputError
from ftenv.core.files import read_toml, validate
from ftenv.core.lock import Lock
from ftenv.core.reporter import Reporter
from ftenv.database.database import load_database
from ftenv.system.smoke.plan import SmokePlan
from support.servers import serve
from support.wheels import build_wheel, uploaded

PYTHON = f"3.{sys.version_info.minor}"
# It stands in for torchrun: it prints its options, and runs the script.
TORCHRUN = "import runpy, sys; print(*sys.argv[1:-1]); runpy.run_path(sys.argv[-1])"


class Listener(Reporter):
    def __init__(self):
        self.details = []

    def detail(self, text):
        self.details.append(text)


@pytest.fixture
def listener():
    return Listener()


@pytest.fixture
def trial(listener, tmp_path, monkeypatch):
    wheels = tmp_path / "wheels"
    build_wheel(wheels, "tool", "1.0", ["part"])
    build_wheel(wheels, "tool", "2.0", files={"tool/__init__.py": "1 / 0"})
    build_wheel(wheels, "part", "1.0")
    build_wheel(wheels, "torch", "2.8.0", files={"torch/distributed/run.py": TORCHRUN})
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheels))
    with Trial(listener) as trial:
        trial.create(PYTHON)
        yield trial


def versions(trial):
    return {name: str(version) for name, version in trial.interpreter.packages.items()}


def has_ended(pid):
    """Whether the process is gone within a few seconds. A zombie has ended."""
    for _ in range(100):
        try:
            if ") Z " in Path(f"/proc/{pid}/stat").read_text():
                return True
        except OSError:
            return True
        time.sleep(0.05)
    return False


@pytest.mark.lengthy
def test_the_interpreter_follows_each_change(trial, listener):
    trial.install(["tool==1.0"])
    assert versions(trial) == {"tool": "1.0", "part": "1.0"}
    trial.uninstall("part")
    assert versions(trial) == {"tool": "1.0"}
    trial.install(["tool==1.0"], dependencies=False)
    assert versions(trial) == {"tool": "1.0"}
    assert listener.details == [
        f"Creating an environment with Python {PYTHON}",
        "Installing tool==1.0",
        "Uninstalling part",
        "Installing tool==1.0",
    ]


def test_what_cannot_be_installed_is_an_error(trial):
    with pytest.raises(FtenvError, match="tool"):
        trial.install(["tool==9.0"])


@pytest.mark.lengthy
def test_a_date_holds_back_only_what_is_not_limited(tmp_path, monkeypatch):
    root = tmp_path / "index"
    uploaded(build_wheel(root / "simple/tool", "tool", "2.0", ["part"]), "2024-01-01")
    uploaded(build_wheel(root / "simple/part", "part", "1.0"), "2020-01-01")
    uploaded(build_wheel(root / "simple/part", "part", "2.0"), "2024-01-01")
    monkeypatch.delenv("PIP_NO_INDEX")
    with serve(root, dated=True) as server, Trial(Reporter()) as trial:
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"{server.url}/simple")
        trial.create(PYTHON)
        trial.install(["tool==2.0"], as_of=datetime.date(2022, 1, 1))
        assert versions(trial) == {"tool": "2.0", "part": "1.0"}


@pytest.mark.lengthy
def test_a_lock_is_installed_and_only_the_log_of_its_failure_stays(lock, tmp_path, monkeypatch):
    pins = lock("torch", "transformers", "accelerate", "--gpu", "cpu")
    path = tmp_path / "ftenv.lock"
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with Trial(Reporter()) as trial:
        trial.install_lock(validate(read_toml(path), Lock, path), tmp_path, load_database().packages)
        assert versions(trial) == pins
        result = trial.run_smoke(SmokePlan("cpu", 2))
    assert result.error is not None
    assert "torch.distributed" in result.log.read_text()
    assert not trial.interpreter.executable.parent.exists()


@pytest.mark.lengthy
def test_a_script_passes_fails_or_runs_out_of_time(trial):
    trial.install(["tool==2.0"])
    assert trial.run_script("print('fine')").passed

    failure = trial.run_script("import tool")
    assert failure.status == 1
    assert "ZeroDivisionError" in failure.output

    assert trial.run_script("import time; time.sleep(60)", timeout=0.2).timed_out


@pytest.mark.lengthy
def test_a_script_with_ranks_runs_under_torchrun(trial):
    trial.install(["torch"])
    outcome = trial.run_script("print('in a rank')", ranks=3)
    assert outcome.passed
    assert "--nproc_per_node=3" in outcome.output
    assert "in a rank" in outcome.output


def test_a_command_runs_in_its_folder_with_the_environment_first(trial, tmp_path, capfd):
    folder = tmp_path / "project"
    folder.mkdir()
    code = "import os, sys; print(sys.executable, os.getcwd(), flush=True); sys.exit('the end')"
    outcome = trial.run_command(["python", "-c", code], folder)
    assert outcome.status == 1
    assert outcome.output == f"{trial.interpreter.executable} {folder}\nthe end\n"
    assert capfd.readouterr() == ("", "")


def test_a_command_that_is_not_there_is_bad_input(trial, tmp_path):
    with pytest.raises(InputError, match="cannot run no-such-command"):
        trial.run_command(["no-such-command"], tmp_path)


@pytest.mark.lengthy
@pytest.mark.parametrize("start", ["env -i", "setsid"], ids=["in its group", "in another session"])
def test_a_timeout_ends_what_the_command_started(trial, tmp_path, start):
    outcome = trial.run_command(["sh", "-c", f"{start} sleep 60 & echo $!; wait"], tmp_path, timeout=1)
    assert outcome.timed_out
    assert not outcome.passed
    assert has_ended(int(outcome.output))


def test_a_secret_in_a_command_is_not_reported(trial, listener, tmp_path, monkeypatch):
    monkeypatch.setenv("TEAM_TOKEN", "a1b2c3d4e5f6a7b8")
    assert trial.run_command(["true", os.environ["TEAM_TOKEN"]], tmp_path).passed
    assert listener.details[-1].startswith("Running true ")
    assert "a1b2c3d4e5f6a7b8" not in listener.details[-1]
