"""Which partitions validate the models, and which the final models learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from finmr.encoding.encoded_batch import EncodedBatch
from finmr.encoding.split import DEVELOPMENT, TRAINING, VALIDATION
from finmr.models.predictor import Predictor
from finmr.models.training_data import TrainingData

MAX_CROSS_VALIDATED_ROWS = 10_000


@dataclass(frozen=True)
class ValidationScheme:
    """Each of `held_out_partitions` validates a model fitted on the other development partitions.

    If the whole table fits in the sample, the final fit also uses the validation rows.
    In a small table they are also too few to decide by, so every partition is held out in turn.
    """

    held_out_partitions: tuple[int, ...]
    final_partitions: tuple[int, ...]

    @staticmethod
    def from_data(data: TrainingData) -> ValidationScheme:
        development = data.use_partitions(DEVELOPMENT)
        if not development.is_fully_sampled:
            return ValidationScheme((VALIDATION,), TRAINING)
        has_both_classes = data.features[0].counts.weights[list(DEVELOPMENT)].sum(2).all()
        is_small = has_both_classes and len(development.rows) <= MAX_CROSS_VALIDATED_ROWS
        return ValidationScheme(DEVELOPMENT if is_small else (VALIDATION,), DEVELOPMENT)

    @property
    def needs_refit(self) -> bool:
        """Whether the final model differs from the one that the validation rows scored."""
        return self.final_partitions != TRAINING

    @property
    def fold_partitions(self) -> list[tuple[int, ...]]:
        """The training partitions for each held-out partition. The last is `TRAINING`."""
        return [tuple(p for p in DEVELOPMENT if p != held) for held in self.held_out_partitions]

    def take_rows(self, data: TrainingData) -> EncodedBatch:
        return EncodedBatch.from_batches([data.take_partition(p) for p in self.held_out_partitions])

    def score_folds(
        self, folds: Sequence[TrainingData], predictors: Sequence[Predictor], thread_count: int = 1
    ) -> list[np.ndarray]:
        """Score each held-out partition with the predictor of its fold."""
        held_out = map(TrainingData.take_partition, folds, self.held_out_partitions, strict=True)
        return [
            predictor.compute_scores(rows.codes, rows.values, thread_count)
            for predictor, rows in zip(predictors, held_out, strict=True)
        ]
