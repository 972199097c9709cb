"""The additive model: a curve for each feature, and a table for each of a few pairs."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import numpy as np

from finmr.linear.additive.state import CellDesign
from finmr.linear.additive.terms import find_cells
from finmr.linear.solver import Fit
from finmr.models.additive.structure import (
    AdditiveData,
    AdditiveFit,
    compute_centred_tables,
    select_additive_data,
)
from finmr.models.additive.summary import summarize_terms
from finmr.models.feature_pool import FeaturePool
from finmr.models.linear import LinearPredictor, StoredLinear
from finmr.models.training_data import TrainingData


class PairEffect(msgspec.Struct, frozen=True):
    """`table` has a row for each bin of the first feature and a column for each of the second."""

    features: tuple[int, int]
    bin_by_code: tuple[np.ndarray, np.ndarray]
    table: np.ndarray

    def look_up_effects(self, codes: np.ndarray) -> np.ndarray:
        return self.table.take(find_cells(codes, self.features, self.bin_by_code))


class StoredAdditive(StoredLinear):
    pairs: list[PairEffect]


@dataclass(frozen=True)
class AdditivePredictor(LinearPredictor):
    """`effects` is by fine code. Every term is centred, so 0 is the average risk."""

    STORED_FORM = StoredAdditive
    SCORES_LOG_ODDS = True
    READS_ALL_FEATURES = True

    pairs: Sequence[PairEffect] = ()

    @classmethod
    def select_data(cls, pool: FeaturePool) -> AdditiveData:
        return select_additive_data(pool)

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        assert isinstance(data, AdditiveData)
        return cls.from_fit(data, None, data.sample_fit)

    @classmethod
    def build_design(cls, data: TrainingData) -> Any:
        assert isinstance(data, AdditiveData)
        return CellDesign.from_terms(data.sample_fit.solver.terms, data.projection)

    @classmethod
    def start_fit(cls, data: TrainingData, design: Any) -> AdditiveFit:
        assert isinstance(data, AdditiveData)
        solver = replace(data.sample_fit.solver, class_scales=data.class_scales)
        state = solver.attach_hessian(data.sample_fit.state, design.build_chunk(data.rows))
        return Fit(solver, state)

    @classmethod
    def from_fit(cls, data: TrainingData, design: Any, fit: AdditiveFit) -> Self:
        effects, pairs = [], []
        intercept, tables = compute_centred_tables(data, fit)
        for term, table in zip(fit.solver.terms, tables, strict=True):
            if term.bin_by_code:
                (first, second), (rows, columns) = term.feature_indices, term.bin_by_code
                table = table.reshape(rows.max() + 1, -1)
                pairs.append(PairEffect((first, second), (rows, columns), table))
            else:
                effects.append(table)
        return cls(intercept, effects, [0.0] * len(effects), pairs)

    @classmethod
    def summarize_fit(cls, data: TrainingData, design: Any, fit: AdditiveFit) -> dict[str, Any]:
        return summarize_terms(data, fit)

    def list_term_features(self, feature_count: int) -> list[tuple[int, ...]]:
        return [*super().list_term_features(feature_count), *(pair.features for pair in self.pairs)]

    def _compute_term(self, index: int, codes: np.ndarray, values: np.ndarray | None) -> np.ndarray:
        if index < len(self.effects):
            return self.effects[index].take(codes[index])
        return self.pairs[index - len(self.effects)].look_up_effects(codes)

    def to_stored_form(self) -> StoredAdditive:
        return StoredAdditive(self.intercept, self.effects, self.slopes, list(self.pairs))

    @classmethod
    def from_stored_form(cls, stored: Any) -> Self:
        return cls(stored.intercept, stored.effects, stored.slopes, stored.pairs)
