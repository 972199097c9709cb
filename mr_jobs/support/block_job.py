"""The base class of the jobs that read the encode job's blocks."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from finmr.encoding.blocks import Block
from mr_jobs.support.job import Job, sum_values


class BlockProtocol:
    """Each line is one block, and has no key."""

    def read(self, line: bytes) -> tuple[None, Block]:
        return None, Block.from_line(line)

    def write(self, key: None, block: Block) -> bytes:
        return block.to_line()


class Accumulator:
    """Sums the results of calls that run in threads, in the order in which they were submitted.

    This is in-mapper combining: a task emits one total, and never serializes a block's summary.
    """

    def __init__(self, thread_count: int) -> None:
        self._thread_count = thread_count
        self._pool = ThreadPoolExecutor(thread_count)
        self._pending: deque[Future[Any]] = deque()
        self._total: Any = None

    def add_result(self, summarize_block: Callable[[Block], Any], block: Block) -> None:
        self._pending.append(self._pool.submit(summarize_block, block))
        self._collect_results(max_pending=self._thread_count)

    def get_total(self) -> Any:
        """The sum, or None if the task had no block."""
        with self._pool:
            self._collect_results(max_pending=0)
        return self._total

    def _collect_results(self, max_pending: int) -> None:
        while len(self._pending) > max_pending:
            self._total = sum_values([self._total, self._pending.popleft().result()])


class BlockJob[Params](Job[Params]):
    """`mapper` passes each block's work to `accumulate_block`, and `mapper_final` emits the sum."""

    def get_prepared_arguments(self, directory: Path) -> list[str]:
        return [str(directory / "blocks")]

    def input_protocol(self) -> BlockProtocol:
        return BlockProtocol()

    def mapper_init(self) -> None:
        self.accumulator = Accumulator(self.options.threads)

    def accumulate_block(self, summarize_block: Callable[[Block], Any], block: Block) -> None:
        self.accumulator.add_result(summarize_block, block)
        self.report_status("summing blocks")
