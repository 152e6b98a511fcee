"""The processes that read releases."""

import gc
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context, parent_process

_FEWEST = 3  # each also waits for downloads
_MOST = 8


@contextmanager
def worker_pool() -> Iterator[Executor]:
    count = min(max(os.cpu_count() or 1, _FEWEST), _MOST)
    pool = ProcessPoolExecutor(count, get_context("spawn"), initializer=_prepare_worker)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    gc.set_threshold(200_000, 100)  # syntax trees are many objects, and no garbage
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once, without a traceback
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker whose parent was killed would otherwise wait for work for ever."""
    parent = parent_process()
    if parent:
        parent.join()
        os._exit(1)
