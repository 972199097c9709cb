"""The inputs of the linear models: weights of evidence, or standardized values and indicators."""

from dataclasses import dataclass

import msgspec
import numpy as np

from finmr.encoding.bins import BinnedFeature
from finmr.encoding.blocks import BlockProjection
from finmr.encoding.encoded_batch import EncodedBatch
from finmr.linear.solver import Chunk


@dataclass(frozen=True)
class DesignTerm:
    """One feature's inputs: one for each row of `table` (inputs, codes), then maybe its value."""

    name: str
    table: np.ndarray
    with_value: bool = False

    @property
    def input_count(self) -> int:
        return len(self.table) + self.with_value

    @staticmethod
    def from_woe(binned: BinnedFeature, woe: np.ndarray) -> DesignTerm:
        return DesignTerm(binned.name, woe[binned.bin_by_code][None])

    @staticmethod
    def from_values(binned: BinnedFeature, bin_weights: np.ndarray) -> DesignTerm:
        """A centred indicator for each non-numeric bin. An empty bin counts as the average."""
        is_non_numeric = ~np.isin(np.arange(binned.bin_count), binned.interval_bins)
        bins = np.flatnonzero(is_non_numeric & (bin_weights > 0))
        fractions = bin_weights[bins, None] / bin_weights.sum()
        indicators = (binned.bin_by_code == bins[:, None]) - fractions
        is_unseen = (is_non_numeric & (bin_weights == 0))[binned.bin_by_code]
        return DesignTerm(
            binned.name, np.where(is_unseen, 0.0, indicators), binned.feature.has_intervals
        )


class Design(msgspec.Struct, frozen=True, tag=True):
    """The inputs of a fit, and the part of each block that they are built from."""

    terms: list[DesignTerm]
    projection: BlockProjection

    def count_inputs(self, feature_count: int | None = None) -> int:
        """The inputs of the first `feature_count` features, and the intercept's."""
        return 1 + sum(term.input_count for term in self.terms[:feature_count])

    def build_chunk(self, batch: EncodedBatch) -> Chunk:
        """The inputs of a nested subset of the features are the leading rows of the matrix."""
        matrix = np.empty((self.count_inputs(), len(batch)))
        matrix[0] = 1
        start = 1
        for index, term in enumerate(self.terms):
            term.table.take(batch.codes[index], 1, matrix[start : start + len(term.table)], "clip")
            start += term.input_count
            if term.with_value:
                assert batch.values is not None
                matrix[start - 1] = batch.values[index]
        return Chunk(matrix, batch.is_event, batch.sample_weight)

    def split_coefficients(self, theta: np.ndarray) -> list[tuple[DesignTerm, np.ndarray]]:
        """Each term that `theta` covers, with its coefficients."""
        ends = np.cumsum([term.input_count for term in self.terms])
        coefficients = np.split(theta[1:], ends[ends < len(theta) - 1])
        return list(zip(self.terms, coefficients, strict=False))

    def format_coefficients(self, theta: np.ndarray) -> str:
        named = [("intercept", theta[:1])]
        named += [(term.name, values) for term, values in self.split_coefficients(theta)]
        return ", ".join(f"{name} {' '.join(f'{x:.4f}' for x in values)}" for name, values in named)
