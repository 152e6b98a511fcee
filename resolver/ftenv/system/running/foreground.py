"""Runs a command as if the user had started it, while a copy of its output is kept."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass

from ftenv.core.errors import InputError
from ftenv.system.running.channel import Channel
from ftenv.system.running.log import ScrubbedLines
from ftenv.system.running.signals import SignalRelay

STDOUT = 1
STDERR = 2


@dataclass(frozen=True)
class Ending:
    return_code: int
    """Negative for a signal."""
    was_stopped: bool
    """Whether a signal to ftenv asked for it."""

    @property
    def status(self) -> int:
        """As a shell gives it."""
        return self.return_code if self.return_code >= 0 else 128 - self.return_code

    @property
    def has_failed(self) -> bool:
        """Whether it failed by itself: neither because it was stopped, nor because its output's reader left."""
        return self.return_code not in (0, -signal.SIGPIPE) and not self.was_stopped


def run_in_foreground(
    argv: Sequence[str], variables: Mapping[str, str], keep: Callable[[str], None], *, stdout: int = STDOUT
) -> Ending:
    """Run it with this process's input, signals and standard error, and with its output on the descriptor `stdout`.

    `keep` gets both outputs without their secrets. Call this from the main thread.
    """
    one_at_a_time = threading.Lock()

    def keep_in_turn(text: str) -> None:
        with one_at_a_time:
            keep(text)

    with ExitStack() as stack:
        output = stack.enter_context(closing(Channel(stdout, ScrubbedLines(keep_in_turn))))
        errors = output  # where both go to one place, one channel keeps their order
        if not os.path.sameopenfile(stdout, STDERR):
            # A line that was printed just before a crash must not be kept below the traceback.
            errors = stack.enter_context(closing(Channel(STDERR, ScrubbedLines(keep_in_turn), after=output)))
        relay = stack.enter_context(SignalRelay())
        try:
            command = subprocess.Popen(
                argv,
                env={**variables, **relay.mark},
                stdout=output.inlet,
                stderr=errors.inlet,
                close_fds=False,  # as for `--config <(...)`; ftenv's own descriptors are not inherited anyway
            )
        except OSError as error:
            raise InputError(f"cannot run {argv[0]}: {error.strerror}") from None
        return_code = relay.wait_for(command)
    return Ending(return_code, was_stopped=relay.stopped_by is not None)
