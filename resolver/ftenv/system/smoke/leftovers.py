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

_SHM = Path("/dev/shm")
_EXIT_SECONDS = 10


class Leftovers:
    def __init__(self) -> None:
        self.mark = {"FTENV_LAUNCH": uuid.uuid4().hex}
        self._foreign, self._own = _shared(), set[str]()

    def notice(self) -> None:
        """A new file is the launch's if one of its processes maps it, or is named in it. Others' files must stay."""
        new = _shared() - self._foreign - self._own
        for pid in self._processes() if new else ():
            mapped = _read(Path(f"/proc/{pid}/maps"))
            self._own |= {name for name in new if os.fsencode(f"{_SHM / name}\n") in mapped}
            self._own |= {name for name in new if re.search(rf"_{pid}(_|$)", name)}

    def remove(self) -> None:
        self.notice()
        deadline = time.monotonic() + _EXIT_SECONDS
        while (processes := self._processes()) and time.monotonic() < deadline:
            for pid in processes:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.05)
        for name in self._own:
            (_SHM / name).unlink(missing_ok=True)

    def _processes(self) -> list[int]:
        (mark,) = (f"{name}={value}".encode() for name, value in self.mark.items())
        return [int(path.name) for path in Path("/proc").glob("[0-9]*") if mark in _read(path / "environ")]


def _shared() -> set[str]:
    return {path.name for path in _SHM.glob("*")}


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:  # it has ended, or is another user's
        return b""
