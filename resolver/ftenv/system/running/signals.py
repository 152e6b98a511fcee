"""Passing ftenv's signals on to a command, so that it gets each of them once.

The command stays in ftenv's process group, where it keeps the terminal and job control. So it already has any signal
that was sent to the group, as Ctrl-C is. A handler is not told how its signal was sent. An idle process in the group,
the witness, tells it: a signal to the group ends the witness, and one to ftenv alone does not.
"""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from ftenv.system.smoke.leftovers import Leftovers

GRACE_SECONDS = 30
_AS_FROM_A_TERMINAL = (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP)
_STOPPING = (*_AS_FROM_A_TERMINAL, signal.SIGTERM)
_RELAYED = (*_STOPPING, signal.SIGUSR1, signal.SIGUSR2)  # schedulers ask for a checkpoint with the last two
_WITNESS_SECONDS = 0.25
_POLL_SECONDS = 0.05


class _Descendants(Leftovers):
    def processes(self) -> list[int]:
        return self._processes()

    def orphans(self) -> set[int]:
        """Return those whose parent is not among them."""
        running = set(self._processes())
        orphans = set()
        for pid in running:
            with suppress(OSError):  # it has just ended
                after_its_name = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2]
                _state, parent, *_ = after_its_name.split()
                if int(parent) not in running:
                    orphans.add(pid)
        return orphans


class SignalRelay:
    """Holds back this process's signals for one `with` block, in which a command is started with `mark`."""

    def __init__(self) -> None:
        self.stopped_by: int | None = None
        """The latest signal that asked the command to stop."""
        self._descendants = _Descendants()
        self._arrived: list[int] = []
        self._reached: set[int] = set()
        """The processes that have had `stopped_by`."""
        self._earlier_handlers: dict[int, Any] = {}

    @property
    def mark(self) -> dict[str, str]:
        """The variable by which the command's processes are found."""
        return self._descendants.mark

    def __enter__(self) -> Self:
        self._witness = _start_witness()
        for number in _RELAYED:
            if signal.getsignal(number) != signal.SIG_IGN:  # under nohup, the command is to ignore it too
                self._earlier_handlers[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, *_: object) -> None:
        self._dismiss_witness()
        for number, handler in self._earlier_handlers.items():
            signal.signal(number, handler)

    def wait_for(self, command: subprocess.Popen[bytes]) -> int:
        """Return the command's return code. If it was asked to stop, nothing that it started outlives it."""
        while command.poll() is None or self._arrived:
            if self._arrived:
                self._relay(command)
            else:
                with suppress(subprocess.TimeoutExpired):
                    command.wait(_POLL_SECONDS)
        if self.stopped_by:
            self._stop_the_rest(self.stopped_by)
        return command.returncode

    def _note(self, number: int, _frame: object) -> None:
        self._arrived.append(number)

    def _relay(self, command: subprocess.Popen[bytes]) -> None:
        number = self._arrived[0]
        was_for_the_group = self._has_ended_the_witness(number)
        while number in self._arrived:  # `timeout` sends it both to ftenv and to the group
            self._arrived.remove(number)

        # A shell waits out these signals until its child ends, so the child must get them too. The others are the
        # command's own to pass on, lest its data loaders die while it saves a checkpoint.
        is_for_all = was_for_the_group or number in _AS_FROM_A_TERMINAL
        receivers = self._in_this_group() if is_for_all else set()
        if not was_for_the_group:
            command.send_signal(number)
            _send(number, receivers - {command.pid})
        if number in _STOPPING:
            self.stopped_by = number
            self._reached = receivers

    def _has_ended_the_witness(self, number: int) -> bool:
        try:
            return_code = self._witness.wait(_WITNESS_SECONDS)
        except subprocess.TimeoutExpired:
            return False
        self._dismiss_witness()
        self._witness = _start_witness()
        return return_code == -number or -return_code in self._arrived

    def _dismiss_witness(self) -> None:
        self._witness.kill()
        self._witness.communicate()

    def _in_this_group(self) -> set[int]:
        members = set()
        for pid in self._descendants.processes():
            with suppress(ProcessLookupError):
                if os.getpgid(pid) == os.getpgrp():
                    members.add(pid)
        return members

    def _stop_the_rest(self, number: int) -> None:
        """Pass the signal to what a launcher left running. Kill that after a while, or at the next signal."""
        deadline = time.monotonic() + GRACE_SECONDS
        while self._descendants.processes() and not self._arrived and time.monotonic() < deadline:
            orphans = self._descendants.orphans()
            _send(number, orphans - self._reached)  # each may be a launcher, which tells its own children
            self._reached |= orphans
            time.sleep(_POLL_SECONDS)
        self._descendants.remove()


def _start_witness() -> subprocess.Popen[bytes]:
    """It ends with ftenv at the latest, when its input closes."""
    return subprocess.Popen(
        ["/bin/sh", "-c", "ulimit -c 0; exec cat"],
        env={"PATH": os.pathsep.join([*os.get_exec_path(), os.defpath])},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def _send(number: int, pids: set[int]) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
