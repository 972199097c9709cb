"""k nearest neighbours (paper 3)."""

import math
from dataclasses import replace
from typing import Self

from finmr.encoding.split import TRAINING
from finmr.estimators.neighbours.rows import ReferenceRows
from finmr.models.neighbours import MAX_REFERENCE_ROWS, NeighboursPredictor
from finmr.models.training_data import TrainingData
lazy from finmr.estimators.neighbours.knn_search import KnnSearch


class KnnPredictor(NeighboursPredictor):
    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        predictor = super().fit(data)
        # k follows the training partitions, so that every validation fold has the same k.
        row_count = min(int(data.row_counts[list(TRAINING)].sum()), MAX_REFERENCE_ROWS)
        return replace(
            predictor, neighbour_count=min(math.isqrt(row_count), len(predictor.is_event))
        )

    def _build_search(self, rows: ReferenceRows) -> KnnSearch:
        assert self.neighbour_count is not None
        # With so few rows and so many neighbours, a tree saves less than its kernel costs to load.
        return KnnSearch(rows, self.neighbour_count, search="scan", smoothing=0.5)
