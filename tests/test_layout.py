"""What the code may import."""

import ast
import graphlib
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import ftenv

SOURCE = Path(ftenv.__file__).parent
# Linux's own modules and functions are taken away once the standard library has chosen its implementations.
ELSEWHERE = """
import ctypes.util, os, platform, signal, subprocess, sys, tempfile
import click, filelock, rich.console, pip._internal.configuration
sys.modules.update(dict.fromkeys(["fcntl", "pwd", "grp", "resource", "termios"]))
del os.killpg, os.fork, os.sysconf, signal.SIGBUS, signal.SIGUSR1
from ftenv.cli import main
sys.platform, platform.machine, platform.libc_ver = "darwin", lambda: "arm64", lambda: ("", "")
main(["lock", "torch", "--gpu", "A100", "--driver", "580", "--json"])
main(["explain", "run.log", "--json"])
"""


def test_no_cycles_and_no_private_imports_between_packages():
    graph, private = defaultdict(set), []
    for path in SOURCE.rglob("*.py"):
        own = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("ftenv"):
                _, *parts = node.module.split(".")
                others = {*(parts[:1] or (each.name for each in node.names))} - {own}
                graph[own] |= others
                private += [(path.name, node.module)] * bool(others and parts[1:])
    assert (private, "check" in graph["lock"]) == ([], True)
    graphlib.TopologicalSorter(graph).prepare()


def test_doctor_imports_only_what_it_uses(venv):
    script = "import sys; from ftenv.cli import main; main(['doctor', '--python', sys.argv[1]]); print(*sys.modules)"
    out = subprocess.run([sys.executable, "-c", script, venv()], capture_output=True, text=True).stdout
    loaded = set(out.splitlines()[-1].split())
    heavy = {"torch", "pip", "yaml", "docker", "jinja2", "tomlkit", "rich"}
    heavy |= {"ftenv.explain", "ftenv.preflight", "ftenv.lock", "ftenv.engines"}
    assert ("ftenv.check" in loaded, loaded & heavy) == (True, set())


@pytest.mark.lengthy
def test_lock_and_explain_need_nothing_of_linux(index):
    Path("run.log").write_text(
        "ERROR:torch.distributed.elastic.multiprocessing.api:failed (exitcode: -7) local_rank: 0"
    )
    out = subprocess.run([sys.executable, "-c", ELSEWHERE], capture_output=True, text=True)
    assert "Traceback" not in out.stderr, out.stderr
    locked, explained = json.loads("[" + out.stdout.replace("}\n{", "},{") + "]")
    assert (locked["target"]["arch"], explained["exits"]) == ("x86_64", [{"code": -7, "signal": "SIGBUS"}]), out.stderr
