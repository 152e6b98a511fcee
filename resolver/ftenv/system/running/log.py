"""The kept log of a user's command: private, without secrets, and bounded in size and number."""

import codecs
import os
import re
import tempfile
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ftenv.core.folders import cache_folder
from ftenv.core.secrets.text import scrub

MAX_LOGS = 20
MAX_MB = 32
_RUNNING = ".running"
_ABANDONED_SECONDS = 7 * 24 * 3600
_LONGEST_LINE = 2**16
_ESCAPES = re.compile(r"\x1b\[[0-9;?]{0,32}[@-~]")  # a colour may stand between a secret and its name
_OPEN_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=]*\Z")


class ScrubbedLines:
    """Turns one stream's bytes into whole lines without secrets, however they were cut into pieces."""

    def __init__(self, keep: Callable[[str], None]) -> None:
        self._keep = keep
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._pending = ""

    def feed(self, data: bytes) -> None:
        text = self._pending + self._decoder.decode(data)
        end = max(text.rfind("\n"), text.rfind("\r")) + 1
        if key := _OPEN_KEY.search(text, 0, end):
            end = key.start()
        if len(text) - end > _LONGEST_LINE:
            end = text.rfind(" ", len(text) - _LONGEST_LINE) + 1 or len(text)
        self._pending = text[end:]
        self._pass_on(text[:end])

    def close(self) -> None:
        if self._pending:
            self._pass_on(f"{self._pending}\n")
        self._pending = ""

    def _pass_on(self, text: str) -> None:
        if text:
            self._keep(scrub(_ESCAPES.sub("", text).replace("\0", "")))


class RunLog:
    """A new file in the cache. Of a long run it keeps the start and the end. Making it raises OSError if it cannot."""

    def __init__(self) -> None:
        folder = cache_folder() / "runs"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(_RUNNING, time.strftime("%Y%m%d-%H%M%S-"), folder)
        self._path = Path(name)
        self._file = os.fdopen(descriptor, "wb")
        self._half = MAX_MB * 2**20 // 2
        self._room_at_the_start = self._half
        self._end: deque[bytes] = deque()
        self._size_of_the_end = 0
        self._left_out = 0
        self._error: OSError | None = None

    def write(self, text: str) -> None:
        """Add scrubbed text. A full disk must not stop the run, so its error waits for `close`."""
        data = text.encode()
        if self._room_at_the_start > 0:
            self._room_at_the_start -= len(data)
            try:
                self._file.write(data)
                self._file.flush()
            except OSError as error:
                self._error = error
                self._room_at_the_start = 0
            return
        self._end.append(data)
        self._size_of_the_end += len(data)
        while self._size_of_the_end > self._half:
            size = len(self._end.popleft())
            self._size_of_the_end -= size
            self._left_out += size

    def close(self) -> Path:
        """Finish the log, remove the oldest ones, and return its path. Raises OSError if some of it was lost."""
        finished = self._path.with_suffix(".log")
        try:
            with self._file:
                if self._left_out:
                    self._file.write(f"\n[{self._left_out} bytes of output are left out here]\n".encode())
                self._file.writelines(self._end)
        finally:
            self._path.replace(finished)
            os.utime(finished)  # a run may have been silent for long, and is still the latest to end
            _remove_old_logs(finished.parent)
        if self._error:
            raise self._error
        return finished


def _remove_old_logs(folder: Path) -> None:
    """Keep the latest that are finished. An unfinished one may be another job's, unless it is long abandoned."""
    changed = {}
    for path in folder.iterdir():
        with suppress(FileNotFoundError):  # another run is doing the same
            changed[path] = path.stat().st_mtime

    finished = sorted((path for path in changed if path.suffix == ".log"), key=lambda path: changed[path])
    long_ago = time.time() - _ABANDONED_SECONDS
    abandoned = [path for path in changed if path.suffix == _RUNNING and changed[path] < long_ago]
    for path in finished[:-MAX_LOGS] + abandoned:
        path.unlink(missing_ok=True)
