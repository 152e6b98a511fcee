"""Ending every process of a launch, and removing the shared memory that they made.

torchrun puts each rank in a session of its own, waits 30 s for one that ignores SIGTERM, and loses them all if it is
killed itself. So they are found by a variable that they inherit.
"""

import os
import re
import signal
import time
import uuid
from contextlib import suppress
from pathlib import Path

_SHARED_MEMORY = Path("/dev/shm")
_VARIABLE = "FTENV_LAUNCH"
_EXIT_SECONDS = 10


class Leftovers:
    """What one launch may leave behind. Make it before the launch starts."""

    def __init__(self) -> None:
        self._launch_id = uuid.uuid4().hex
        self._earlier_files = _shared_memory_files()
        self._own_files: set[str] = set()

    @property
    def mark(self) -> dict[str, str]:
        """The variable that the launch's environment must hold, for its processes to be found."""
        return {_VARIABLE: self._launch_id}

    def notice(self) -> None:
        """Remember each new file that a process of the launch maps, or is named in. Others' files must stay."""
        new_files = _shared_memory_files() - self._earlier_files - self._own_files
        if not new_files:
            return
        for pid in self._processes():
            memory_maps = _read(Path(f"/proc/{pid}/maps"))
            for name in new_files:
                is_mapped = os.fsencode(f"{_SHARED_MEMORY / name}\n") in memory_maps
                names_the_process = re.search(rf"_{pid}(_|$)", name)
                if is_mapped or names_the_process:
                    self._own_files.add(name)

    def remove(self) -> None:
        """Kill the launch's processes, and then delete its shared memory."""
        self.notice()
        deadline = time.monotonic() + _EXIT_SECONDS
        while (processes := self._processes()) and time.monotonic() < deadline:
            for pid in processes:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.05)
        for name in self._own_files:
            (_SHARED_MEMORY / name).unlink(missing_ok=True)

    def _processes(self) -> list[int]:
        """Return the id of each running process of the launch."""
        assignment = f"{_VARIABLE}={self._launch_id}".encode()
        folders = Path("/proc").glob("[0-9]*")
        return [int(folder.name) for folder in folders if assignment in _read(folder / "environ")]


def _shared_memory_files() -> set[str]:
    return {path.name for path in _SHARED_MEMORY.glob("*")}


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:  # the process has ended, or is another user's
        return b""
