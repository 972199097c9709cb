import itertools
import threading

import numpy as np  # noqa: F401 (loads BLAS)
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from finmr.support.threads import limit_blas_threads, map_in_threads


@pytest.mark.parametrize("thread_count", [1, 3])
def test_map_keeps_order_and_reads_ahead_by_a_bounded_count(thread_count):
    items = itertools.count()
    results = map_in_threads(lambda item: -item, items, thread_count)
    assert list(itertools.islice(results, 10)) == [-item for item in range(10)]
    assert next(items) <= 10 + thread_count


def test_interrupt_does_not_wait_for_running_calls():
    started, released, finished = threading.Event(), threading.Event(), threading.Event()

    def process_item(item):
        if item:
            started.set()
            released.wait(10)
            finished.set()

    results = map_in_threads(process_item, range(2), 2)
    next(results)
    started.wait(10)
    with pytest.raises(KeyboardInterrupt):
        results.throw(KeyboardInterrupt())
    assert not finished.is_set()
    released.set()


def test_overlapping_blas_limits_restore_the_original_thread_count():
    def get_thread_counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        first, second = limit_blas_threads(), limit_blas_threads()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert get_thread_counts() == {1}
        second.__exit__(None, None, None)
        assert get_thread_counts() == {2}
