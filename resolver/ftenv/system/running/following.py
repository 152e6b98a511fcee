"""Reading a file as a command writes it."""

import contextvars
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ftenv.system.running.log import ScrubbedLines

_CHUNK = 2**16
_POLL_SECONDS = 0.1


@contextmanager
def following(path: Path, keep: Callable[[str], None]) -> Iterator[None]:
    """Give `keep` all that is written to `path` during the block, in whole lines and without secrets."""
    has_ended = threading.Event()

    def follow() -> None:
        lines = ScrubbedLines(keep)
        with path.open("rb", buffering=0) as stream:
            is_last_round = False
            while not is_last_round:
                is_last_round = has_ended.wait(_POLL_SECONDS)
                while data := stream.read(_CHUNK):
                    lines.feed(data)
        lines.close()

    # The context says which variables hold secrets.
    thread = threading.Thread(target=contextvars.copy_context().run, args=(follow,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()
