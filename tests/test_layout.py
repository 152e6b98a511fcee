"""What the code may import."""

import json
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

import ftenv

# Linux's own modules and functions are taken away once the standard library has chosen its implementations.
ELSEWHERE = """
import ctypes.util, os, platform, signal, subprocess, sys, sysconfig, tempfile
import typer, filelock, platformdirs, rich.console
sysconfig.get_config_vars()
sys.modules.update(dict.fromkeys(["fcntl", "pwd", "grp", "resource", "termios"]))
del os.killpg, os.fork, os.sysconf, signal.SIGBUS, signal.SIGUSR1
from ftenv.cli.app import main
sys.platform, platform.machine, platform.libc_ver = "darwin", lambda: "arm64", lambda: ("", "")
main(["lock", "torch", "--gpu", "A100", "--driver", "580", "--json"])
main(["explain", "run.log", "--json"])
"""


def test_the_package_has_at_most_ten_names():
    names = {module.name for module in pkgutil.iter_modules(ftenv.__path__)}
    assert "core" in names
    assert len(names) <= 10


def test_doctor_imports_only_what_it_uses(venv):
    script = (
        "import sys; from ftenv.cli.app import main; main(['doctor', '--python', sys.argv[1]]); print(*sys.modules)"
    )
    out = subprocess.run([sys.executable, "-c", script, venv()], capture_output=True, text=True).stdout
    loaded = set(out.splitlines()[-1].split())
    heavy = {"torch", "pip", "yaml", "docker", "jinja2", "tomlkit", "rich"}
    heavy |= {"pydantic", "ftenv.judge.diagnosis", "ftenv.core.run", "ftenv.commands.lock", "ftenv.system.solvers"}
    assert "ftenv.judge.evaluator" in loaded
    assert loaded & heavy == set()


@pytest.mark.lengthy
def test_lock_and_explain_need_nothing_of_linux(index):
    Path("run.log").write_text(
        "ERROR:torch.distributed.elastic.multiprocessing.api:failed (exitcode: -7) local_rank: 0"
    )
    out = subprocess.run([sys.executable, "-c", ELSEWHERE], capture_output=True, text=True)
    assert "Traceback" not in out.stderr, out.stderr
    locked, explained = json.loads("[" + out.stdout.replace("}\n{", "},{") + "]")
    assert (locked["target"]["arch"], explained["exits"]) == ("x86_64", [{"code": -7, "signal": "SIGBUS"}]), out.stderr
