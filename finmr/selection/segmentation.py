"""The most likely division of ordered fine bins into coarse bins, by dynamic programming."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from finmr.spec.features import Direction

# A bin needs either this fraction of the rows or this many events.
MIN_BIN_FRACTION = 0.05
MIN_BIN_EVENTS = 30
# The gains in log likelihood that one more bin, and a turning point, must bring.
BIN_COST = 0.5
TURN_COST = 8.0
# The fraction of a feature's whole gain that one more digit in an edge must bring.
_DIGIT_COST = 0.002

# A shape lists the directions that the event rate takes in turn. 0 is any direction.
_SHAPES: dict[Direction | None, list[tuple[int, ...]]] = {
    None: [(1,), (-1,), (1, -1), (-1, 1)],
    "increasing": [(1,)],
    "decreasing": [(-1,)],
    "none": [(0,)],
}


@dataclass(frozen=True)
class _Segments:
    """Element [i, j] describes the bin of the fine bins from i to before j."""

    gains: np.ndarray
    rates: np.ndarray

    def make_extender(self, direction: int) -> Callable[[np.ndarray], np.ndarray]:
        """A function from the best gains that end in each bin to the best with one more bin."""
        rates, boundaries = direction * self.rates, np.arange(len(self.rates))
        order = rates.argsort(0)
        predecessor_counts = np.full(rates.shape, len(rates))
        if direction:
            predecessor_counts = (rates[:, :, None] < rates).sum(0)
        prefix_maxima = np.full((len(rates) + 1, len(rates)), -np.inf)

        def extend_gains(best: np.ndarray) -> np.ndarray:
            np.maximum.accumulate(best[order, boundaries], out=prefix_maxima[1:])
            return self.gains + prefix_maxima[predecessor_counts, boundaries[:, None]]

        return extend_gains


def find_segment_starts(
    counts: np.ndarray,
    fractions: np.ndarray,
    max_bin_count: int,
    direction: Direction | None,
    edge_digits: Sequence[float] = (),
) -> list[int]:
    """The first fine bin of each coarse bin but the first.

    `counts` holds (non-events, events) by fine bin, and `fractions` each bin's row fraction.
    With no `direction`, the event rate is monotone or has one turning point.
    `edge_digits` holds the length of each edge between fine bins. Short edges break near ties.
    """
    segments = _measure_segments(counts, fractions)
    if edge_digits:
        whole_gain = _sum_log_likelihoods(counts).sum() - _sum_log_likelihoods(counts.sum(1))
        segments.gains[1:-1] -= _DIGIT_COST * whole_gain * np.array(edge_digits)[:, None]
    shapes = _SHAPES[direction]
    extenders = {sign: segments.make_extender(sign) for sign in set(sum(shapes, ()))}
    single_bin = np.full(segments.gains.shape, -np.inf)
    single_bin[0] = segments.gains[0]
    best_gain, best_starts = single_bin[0, -1], []
    for shape in shapes:
        # layers[k][phase] holds the best gains of k + 1 bins that have reached `phase` of `shape`.
        layers = [[single_bin] * len(shape)]
        for _ in range(min(max_bin_count, len(fractions)) - 1):
            reachable = np.maximum.accumulate(layers[-1])
            layers.append([extenders[sign](reachable[p]) for p, sign in enumerate(shape)])
        gains = [layer[-1][:, -1].max() - TURN_COST * (len(shape) - 1) for layer in layers]
        if max(gains) > best_gain + 1e-9:
            best_gain = max(gains)
            best_starts = _trace_starts(layers[: np.argmax(gains) + 1], segments.rates, shape)
    return best_starts


def is_large_bin(event_counts: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    return (fractions >= MIN_BIN_FRACTION - 1e-9) | (event_counts >= MIN_BIN_EVENTS - 1e-9)


def _measure_segments(counts: np.ndarray, fractions: np.ndarray) -> _Segments:
    cumulative = np.pad(np.cumsum([*counts, fractions], 1), ((0, 0), (1, 0)))
    sums = np.maximum(cumulative[:, None, :] - cumulative[:, :, None], 0)
    (non_events, events, sizes), gains = sums, _sum_log_likelihoods(sums[:2])
    totals = np.maximum(non_events + events, 1e-300)
    is_large = is_large_bin(events, sizes)
    return _Segments(np.where(is_large, gains - BIN_COST, -np.inf), (events / totals).round(12))


def _sum_log_likelihoods(counts: np.ndarray) -> np.ndarray:
    """Of each bin at its own event rate. The first axis of `counts` runs over the classes."""
    rates = counts / np.maximum(counts.sum(0), 1e-300)
    return (counts * np.log(np.where(counts > 0, rates, 1))).sum(0)


def _trace_starts(
    layers: Sequence[Sequence[np.ndarray]], rates: np.ndarray, shape: tuple[int, ...]
) -> list[int]:
    phase, end, starts = len(shape) - 1, len(rates) - 1, []
    start = int(layers[-1][phase][:, end].argmax())
    for layer in reversed(layers[:-1]):
        starts.append(start)
        is_allowed = (shape[phase] * (rates[start, end] - rates[:, start]) > 0) | (not shape[phase])
        gains = np.where(is_allowed, np.array(layer[: phase + 1])[:, :, start], -np.inf)
        end, (phase, start) = start, divmod(int(gains.argmax()), len(rates))
    return starts[::-1]
