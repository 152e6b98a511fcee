"""The way from a command's output to one of ftenv's own streams, with a copy on the side."""

import contextvars
import os
import select
import termios
import threading
import time
from contextlib import suppress

from ftenv.system.running.log import ScrubbedLines

_CHUNK = 2**16
_POLL_SECONDS = 0.1
# A daemon that the command leaves behind may hold the channel open for ever.
_SECONDS_AFTER_THE_END = 1
_BYTES_AFTER_THE_END = 2**20
_SECONDS_TO_CATCH_UP = 0.2


class Channel:
    """A pipe; or a pseudo-terminal if the destination is a terminal, so that progress bars and colours work."""

    def __init__(self, destination: int, copy: ScrubbedLines, after: "Channel | None" = None) -> None:
        """Whatever waits in the channel `after` is copied before this one's output."""
        self._after = after
        self._copied = threading.Condition()
        self._is_open = True
        self._destination = destination
        self._copy = copy
        self._is_terminal = os.isatty(destination)
        self._outlet, self.inlet = os.openpty() if self._is_terminal else os.pipe()
        if self._is_terminal:
            _pass_bytes_unchanged(self.inlet)
            self._match_size()
        self._deadline: float | None = None
        # The context says which variables hold secrets.
        self._thread = threading.Thread(target=contextvars.copy_context().run, args=(self._carry,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Wait for the rest of the output, once the command has ended."""
        os.close(self.inlet)
        self._deadline = time.monotonic() + _SECONDS_AFTER_THE_END
        self._thread.join()

    def _carry(self) -> None:
        late_bytes = 0
        # A pseudo-terminal ends with an error. And if the destination's reader has left, as `head` does, closing the
        # outlet tells the command so.
        with suppress(OSError):
            while late_bytes < _BYTES_AFTER_THE_END and self._has_output() and (data := self._read_and_copy()):
                if self._deadline:
                    late_bytes += len(data)
                self._write(data)
        with self._copied:
            self._is_open = False
            os.close(self._outlet)
            self._copied.notify_all()
        self._copy.close()

    def catch_up(self) -> None:
        """Wait briefly until what the command has already written here is copied."""
        with self._copied:
            if self._is_open and select.select([self._outlet], [], [], 0)[0]:
                self._copied.wait(_SECONDS_TO_CATCH_UP)

    def _read_and_copy(self) -> bytes:
        with self._copied:
            data = os.read(self._outlet, _CHUNK)
            if self._after:
                self._after.catch_up()
            self._copy.feed(data)
            self._copied.notify_all()
        return data

    def _has_output(self) -> bool:
        """Wait for output, or for its end. Return False if it is too late for either."""
        while True:
            if self._is_terminal:
                self._match_size()
            is_late = self._deadline is not None and time.monotonic() > self._deadline
            ready, _, _ = select.select([self._outlet], [], [], 0 if is_late else _POLL_SECONDS)
            if ready:
                return True
            if is_late:
                return False

    def _write(self, data: bytes) -> None:
        while data:
            select.select([], [self._destination], [])  # it may have been set not to block
            written = os.write(self._destination, data)
            data = data[written:]

    def _match_size(self) -> None:
        with suppress(termios.error):  # the terminal has been closed
            termios.tcsetwinsize(self._outlet, termios.tcgetwinsize(self._destination))


def _pass_bytes_unchanged(terminal: int) -> None:
    """The real terminal turns each newline into two characters, so this one must not."""
    attributes = termios.tcgetattr(terminal)
    output_flags = 1
    attributes[output_flags] &= ~termios.OPOST
    termios.tcsetattr(terminal, termios.TCSANOW, attributes)
