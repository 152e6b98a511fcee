"""Reading from the index on several threads."""

import contextvars
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_THREADS = 4


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item], threads: int = _THREADS) -> list[Result]:
    """Return the function's result for each item, in order. After a failure, no further item is started."""
    pool = ThreadPoolExecutor(threads)
    try:
        # The context holds the variables that count as secrets, which the function needs in order to scrub text.
        futures = [pool.submit(contextvars.copy_context().run, function, item) for item in items]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)
