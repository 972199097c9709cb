"""Threads for the work that numpy, pyarrow and numba do outside the GIL."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

lazy from threadpoolctl import threadpool_limits

_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_user_count = 0


def get_cpu_count() -> int:
    return os.process_cpu_count() or 1


def map_in_threads[T, R](
    function: Callable[[T], R], items: Iterable[T], thread_count: int
) -> Iterator[R]:
    """Yield `function(item)` in order, with at most `thread_count` + 1 items in memory."""
    if thread_count == 1:
        yield from map(function, items)
        return
    pool, is_interrupted = ThreadPoolExecutor(thread_count), False
    try:
        yield from pool.map(function, items, buffersize=thread_count)
    except KeyboardInterrupt, GeneratorExit:
        is_interrupted = True
        raise
    finally:
        pool.shutdown(wait=not is_interrupted, cancel_futures=True)


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread. The limit is process-wide, so the last user restores it."""
    global _blas_user_count
    with _blas_lock:
        if not _blas_user_count:
            _blas_limit.enter_context(threadpool_limits(1, "blas"))
        _blas_user_count += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_user_count -= 1
            if not _blas_user_count:
                _blas_limit.close()
