"""What an iterative solver provides, and the one loop that drives any set of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any, Protocol

import numpy as np

from finmr.support.threads import get_cpu_count, map_in_threads

_IN_PROCESS_CHUNK_ROWS = 32_768


@dataclass(frozen=True)
class Chunk:
    """Some rows of a linear problem. `inputs` is (inputs, rows), and its first row holds ones."""

    inputs: np.ndarray
    is_event: np.ndarray
    sample_weight: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.is_event)

    @property
    def weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.sample_weight is None else self.sample_weight

    @property
    def signs(self) -> np.ndarray:
        """+1 for an event and -1 for a non-event."""
        return 2.0 * self.is_event - 1

    def slice_rows(self, rows: slice) -> Chunk:
        weights = None if self.sample_weight is None else self.sample_weight[rows]
        return Chunk(self.inputs[:, rows], self.is_event[rows], weights)


class Solver[State, Summary](Protocol):
    """A problem's fixed settings. A `State` has `theta`, `objective` and `converged`."""

    def initialize_state(self, sample: Chunk) -> State:
        """The state before the first round. The weights of `sample` represent the whole table."""

    def summarize_chunk(self, state: State, chunk: Chunk) -> Summary:
        """The mapper's work. Summaries add up, and their size does not grow with the rows."""

    def update_state(self, state: State, total: Summary, row_count: int) -> State:
        """The reducer's work, given the summary of all `row_count` rows."""


@dataclass(frozen=True)
class Fit[SolverType: Solver[Any, Any], State]:
    """A solver's state after `round_count` passes over the rows."""

    solver: SolverType
    state: State
    round_count: int = 0

    def summarize_chunk(self, chunk: Chunk) -> Any:
        return self.solver.summarize_chunk(self.state, chunk)

    def apply_summary(self, total: Any, row_count: int) -> Fit[SolverType, State]:
        state = self.solver.update_state(self.state, total, row_count)
        return replace(self, state=state, round_count=self.round_count + 1)


type AnyFit = Fit[Any, Any]


def iterate_fits[Key](
    fits: Mapping[Key, AnyFit],
    run_round: Callable[[dict[Key, AnyFit]], Mapping[Key, AnyFit]],
    max_rounds: int,
) -> dict[Key, AnyFit]:
    """Call `run_round` on the unfinished fits until each converges or reaches `max_rounds`."""
    fits = dict(fits)
    while unfinished := {
        key: fit
        for key, fit in fits.items()
        if not fit.state.converged and fit.round_count < max_rounds
    }:
        fits |= run_round(unfinished)
    return fits


def solve_in_process(fit: AnyFit, rows: Chunk, max_rounds: int = 100) -> AnyFit:
    """Iterate one fit over rows in memory, with a thread for each chunk of them."""
    starts = range(0, len(rows), _IN_PROCESS_CHUNK_ROWS)
    chunks = [rows.slice_rows(slice(start, start + _IN_PROCESS_CHUNK_ROWS)) for start in starts]
    thread_count = min(len(chunks), get_cpu_count())

    def advance_fit(fit: AnyFit) -> AnyFit:
        summaries = map_in_threads(fit.summarize_chunk, chunks, thread_count)
        return fit.apply_summary(reduce(add, summaries), len(rows))

    return iterate_fits({0: fit}, lambda fits: {0: advance_fit(fits[0])}, max_rounds)[0]
