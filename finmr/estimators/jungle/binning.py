"""Features as one-byte codes: fine bins shared by all DAGs, and coarse bins for each DAG.

Code 0 is a missing value. A feature's other codes increase with its values.
"""

from dataclasses import dataclass

import numpy as np

from finmr.estimators.jit import compile_kernel
from finmr.estimators.jungle.graph import FINE_BIN_COUNT, MAX_FLOAT
from finmr.support.threads import map_in_threads

COARSE_BIN_COUNT = 32
_EDGE_SAMPLE_ROWS = 100_000
_BLOCK_ROWS = 8192


@dataclass(frozen=True)
class BinnedMatrix:
    codes: np.ndarray
    """(rows, features) of uint8."""
    edges: np.ndarray
    """(features, 256): the inclusive upper edge of each fine bin."""
    positions: np.ndarray
    """(features, 256): each fine bin's fractional position on the scale of coarse bins."""


def bin_features(X: np.ndarray, row_indices: np.ndarray, thread_count: int) -> BinnedMatrix:
    """Bin `X[row_indices]`.

    The edges come from a prefix of `row_indices`, which must therefore be in pseudorandom order.
    """
    sample = X[row_indices[:_EDGE_SAMPLE_ROWS]]
    edges, positions = map(
        np.array, zip(*map_in_threads(_compute_edges, sample.T, thread_count), strict=True)
    )
    blocks = (X[start : start + _BLOCK_ROWS] for start in range(0, len(X), _BLOCK_ROWS))
    code_blocks = map_in_threads(lambda block: encode_values(block, edges), blocks, thread_count)
    return BinnedMatrix(
        np.concatenate(list(code_blocks)).take(row_indices, axis=0), edges, positions
    )


def encode_values(X: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return the code of each value of `X`, given edges like those of `BinnedMatrix`."""
    # With one dtype and memory layout, numba compiles one specialization.
    return _search_edges(np.require(X, np.float64, ["C", "A", "W", "E"]), edges)


def draw_coarse_bins(bins: BinnedMatrix, rng: np.random.Generator) -> np.ndarray:
    """Return a (features, 256) map from fine to coarse codes, with randomly offset edges.

    Each DAG searches few thresholds, but the ensemble covers all the fine edges.
    """
    coarse_codes = (bins.positions + rng.random((len(bins.positions), 1))).astype(np.uint8) + 1
    coarse_codes[:, 0] = 0
    return coarse_codes


def _compute_edges(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return one feature's row of `BinnedMatrix.edges` and of `BinnedMatrix.positions`."""
    present = column[~np.isnan(column)].astype(np.float64)
    values, counts = np.unique(present.clip(-MAX_FLOAT, MAX_FLOAT), return_counts=True)
    edges, positions = np.full(FINE_BIN_COUNT + 1, MAX_FLOAT), np.zeros(FINE_BIN_COUNT + 1)
    edges[0] = -np.inf
    if len(values) > 1:
        last_indices = np.flatnonzero(
            np.diff(_compute_positions(counts, FINE_BIN_COUNT).astype(np.int64))
        )
        below, above = values[last_indices], values[last_indices + 1]
        middle = below / 2 + above / 2
        edges[1 : len(last_indices) + 1] = np.where(
            (below <= middle) & (middle < above), middle, below
        )
        coarse_positions = _compute_positions(
            np.add.reduceat(counts, np.append(0, last_indices + 1)), COARSE_BIN_COUNT - 1
        )
        positions[1:] = coarse_positions[-1]
        positions[1 : len(coarse_positions) + 1] = coarse_positions
    return edges, positions


def _compute_positions(counts: np.ndarray, bin_count: int) -> np.ndarray:
    """Return increasing positions in [0, `bin_count`) for sorted values with these `counts`.

    A position averages the value's quantile among rows and among distinct values. A frequent value,
    such as zero, thus gets its own bin, and the tail of a sparse feature still gets many.
    """
    ranks = np.arange(len(counts), dtype=np.float64)
    if len(counts) <= bin_count:
        return ranks
    row_quantiles = (np.cumsum(counts) - counts / 2) / counts.sum()
    return (row_quantiles + (ranks + 0.5) / len(counts)) * (bin_count / 2)


@compile_kernel
def _search_edges(X: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Find each value's fine bin by branchless binary search."""
    codes = np.empty(X.shape, np.uint8)
    for feature in range(X.shape[1]):
        for row in range(len(X)):
            value = MAX_FLOAT if X[row, feature] > MAX_FLOAT else X[row, feature]
            lower_edge_count = 0
            for bit in range(7, -1, -1):
                lower_edge_count += (
                    int(edges[feature, np.uint64(lower_edge_count + (1 << bit))] < value) << bit
                )
            codes[row, feature] = lower_edge_count + 1 if value == value else 0
    return codes
