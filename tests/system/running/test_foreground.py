"""Signals, terminals and pipes, with a process of its own in ftenv's place."""

import os
import signal
import subprocess
import sys
import termios
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

pytestmark = pytest.mark.lengthy

RUNNER = """
import os, sys
from ftenv.system.running.foreground import run_in_foreground
if os.isatty(0):
    os.login_tty(0)
with open("kept", "w") as kept:
    ending = run_in_foreground(sys.argv[1:], os.environ, kept.write)
sys.exit(ending.status)
"""
COUNTER = """
import os, signal, sys, time
got = []
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
    signal.signal(number, lambda number, _: got.append(signal.Signals(number).name))
print("ready", os.getpid(), flush=True)
while not got:
    time.sleep(0.01)
time.sleep(0.6)
print(*got)
sys.exit(5)
"""
LIKE_TORCHRUN = """
import signal, subprocess, sys, time
def pass_on(*_):
    time.sleep(0.2)
    rank.terminate()
signal.signal(signal.SIGTERM, pass_on)
rank = subprocess.Popen(sys.argv[1:], start_new_session=True)
rank.wait()
"""
PYTHON = (sys.executable, "-c")


@contextmanager
def started(*command, **streams):
    streams = streams or {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*PYTHON, RUNNER, *command], text=True, start_new_session=True, **streams) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def read_until(terminal, ending):
    text = b""
    while ending not in text:
        text += os.read(terminal, 1024)
    return text


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_arrives_once_however_it_is_sent(send, number):
    with started(*PYTHON, COUNTER) as process:
        process.stdout.readline()
        send(process.pid, number)
        assert process.communicate(timeout=20) == (f"{number.name}\n", "")
        assert process.returncode == 5


@pytest.mark.parametrize(
    ("number", "launcher"),
    [
        (signal.SIGINT, '"$@"; echo went on'),
        (signal.SIGTERM, '"$@"; echo went on'),
        (signal.SIGTERM, 'setsid "$@" & wait'),
    ],
)
def test_a_launchers_child_gets_the_signal_and_is_waited_for(number, launcher):
    with started("sh", "-c", launcher, "sh", *PYTHON, COUNTER) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.communicate(timeout=20)[0].splitlines()[0] == number.name
        assert process.returncode == 128 + number or number == signal.SIGINT  # shells differ there


def test_a_launcher_under_a_shell_is_left_to_tell_its_ranks():
    with started("sh", "-c", '"$@"; echo went on', "sh", *PYTHON, LIKE_TORCHRUN, *PYTHON, COUNTER) as process:
        process.stdout.readline()
        process.terminate()
        assert process.communicate(timeout=20)[0] == "SIGTERM\n"


def test_on_a_terminal_bars_input_and_ctrl_c_work():
    keyboard, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (30, 97))
    code = f"import os; print(os.get_terminal_size(2).columns, end='%\\r', flush=True); print(input().upper()){COUNTER}"
    with started(*PYTHON, code, stdin=terminal, stdout=terminal, stderr=terminal) as process:
        assert read_until(keyboard, b"\r") == b"97%\r"
        os.write(keyboard, b"typed\n")
        assert b"TYPED\r\nready" in read_until(keyboard, b"ready")
        os.write(keyboard, b"\x03")
        assert process.wait(20) == 5
    os.close(keyboard)
    os.close(terminal)
    assert Path("kept").read_text().splitlines()[-1] == "SIGINT"


def test_input_and_much_output_pass_unchanged():
    text = "".join(f"line {number}\n" for number in range(50_000))
    with started("cat") as process:
        assert process.communicate(text, timeout=20) == (text, "")
    assert Path("kept").read_text() == text


def test_a_reader_that_leaves_ends_the_command():
    with started("yes") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(20) == 128 + signal.SIGPIPE


def test_a_daemon_is_neither_waited_for_nor_killed():
    with started("sh", "-c", "sleep 60 & echo $!") as process:
        start = time.monotonic()
        daemon = int(process.stdout.readline())
        assert process.wait(20) == 0
        assert time.monotonic() - start < 10
        assert os.getpgid(daemon) == process.pid
