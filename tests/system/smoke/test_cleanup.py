"""A result is not lost because clearing up after it fails."""

import errno
import os
import sys
import tempfile
from pathlib import Path

from ftenv.system.interpreters.interpreter import inspect_interpreter
from ftenv.system.smoke.launch import LOG_NAME, run_to_the_end
from ftenv.system.smoke.plan import SmokePlan
from ftenv.system.smoke.run import run_smoke


def failing(number):
    def call(*_, **__):
        raise OSError(number, os.strerror(number))

    return call


def test_a_scratch_folder_that_cannot_be_removed(venv, monkeypatch, tmp_path):
    interpreter = inspect_interpreter(venv(torch="2.10.0", transformers="5.0.0", accelerate="1.16.0"))

    def launcher(_interpreter, _plan, _script, folder, _timeout):
        (folder / LOG_NAME).write_text("RuntimeError: the peer is gone")
        return 1

    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(tmp_path))
        patch.setattr(os, "rmdir", failing(errno.ENOTEMPTY))
        result = run_smoke(interpreter, SmokePlan("cpu", 2), 60, launcher)
    assert "the peer is gone" in result.error


def test_a_process_group_that_may_not_be_signalled(monkeypatch):
    monkeypatch.setattr(os, "killpg", failing(errno.EPERM))
    assert run_to_the_end([sys.executable, "-c", "exit(3)"], Path(), dict(os.environ), Path("log"), 60) == 3
