"""The interface between a model and the rest of finmr."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import msgspec
import numpy as np

from finmr.encoding.encoded_batch import EncodedBatch
from finmr.evaluation.calibration import Calibration
from finmr.linear.solver import AnyFit
from finmr.models.feature_pool import FeaturePool
from finmr.models.training_data import TrainingData


class Predictor(ABC):
    """A fitted model that scores encoded rows. A score increases with the log odds of the event.

    Attributes
    ----------
    STORED_FORM : the schema of the predictor in a model file. Its field names are a file format.
    STORES_CUSTOMER_ROWS : whether its file must be readable by the owner alone.
    SCORES_LOG_ODDS : whether the scores are log odds, and need no calibration.
    READS_ALL_FEATURES : whether `select_data` considers features that predict nothing alone.
    IS_REFITTED_ON_ALL_FEATURES : whether the summary uses it to show the cost of the selection.
    HAS_KERNELS : whether it uses numba, and `run_kernels` calls each of its kernels.
    IMPORTANCE_ROW_COUNT : the rows of each class to score for each feature's importance.
    """

    STORED_FORM: ClassVar[type[msgspec.Struct]]
    STORES_CUSTOMER_ROWS: ClassVar[bool] = False
    SCORES_LOG_ODDS: ClassVar[bool] = False
    READS_ALL_FEATURES: ClassVar[bool] = False
    IS_REFITTED_ON_ALL_FEATURES: ClassVar[bool] = False
    HAS_KERNELS: ClassVar[bool] = False
    IMPORTANCE_ROW_COUNT: ClassVar[int] = 5_000

    @classmethod
    def run_kernels(cls) -> None:
        """Fit and score a few synthetic rows, so that numba loads or compiles the kernels."""
        raise NotImplementedError

    @classmethod
    def select_data(cls, pool: FeaturePool) -> TrainingData:
        """The features that the model reads, in its bins, chosen from `pool.data.partitions`."""
        return pool.selected_data

    @classmethod
    @abstractmethod
    def fit(cls, data: TrainingData) -> Self:
        """Fit in this process, on the sampled rows of `data.partitions`."""

    @classmethod
    def count_training_rows(cls, data: TrainingData) -> int:
        """The number of the table's rows that the final model learns from."""
        return data.rows.represented_row_count

    @property
    def needs_values(self) -> bool:
        """Whether `compute_scores` reads the standardized numbers."""
        return False

    @abstractmethod
    def compute_scores(
        self, codes: np.ndarray, values: np.ndarray | None, thread_count: int
    ) -> np.ndarray:
        """`codes` and `values` are (features, rows)."""

    def round_scores(
        self, data: TrainingData, calibration: Calibration
    ) -> tuple[Self, Calibration]:
        """The predictor to store, and the calibration of its scores."""
        return self, calibration

    def list_term_features(self, feature_count: int) -> list[tuple[int, ...]]:
        """The indices of the features behind each row of `compute_contributions`."""
        return [(index,) for index in range(feature_count)]

    def compute_contributions(
        self,
        codes: np.ndarray,
        values: np.ndarray | None,
        reference_codes: np.ndarray,
        thread_count: int,
    ) -> np.ndarray:
        """(terms, rows): how much each value raises the score above its `reference_codes`."""
        contributions = np.tile(self.compute_scores(codes, values, thread_count), (len(codes), 1))
        for index, reference_code in enumerate(reference_codes):
            substituted = codes.copy()
            substituted[index] = reference_code
            contributions[index] -= self.compute_scores(substituted, values, thread_count)
        return contributions

    def summarize_test_rows(self, rows: EncodedBatch) -> dict[str, Any]:
        """Any top-level keys that this model adds to summary.json."""
        return {}

    @abstractmethod
    def to_stored_form(self) -> msgspec.Struct: ...

    @classmethod
    @abstractmethod
    def from_stored_form(cls, stored: Any) -> Self: ...


class IterativePredictor(Predictor):
    """A model whose final fit is a series of MapReduce jobs over all training rows."""

    @classmethod
    @abstractmethod
    def build_design(cls, data: TrainingData) -> Any:
        """What turns a block into the solver's chunk."""

    @classmethod
    @abstractmethod
    def start_fit(cls, data: TrainingData, design: Any) -> AnyFit:
        """The fit before its first job."""

    @classmethod
    @abstractmethod
    def from_fit(cls, data: TrainingData, design: Any, fit: AnyFit) -> Self: ...

    @classmethod
    def count_training_rows(cls, data: TrainingData) -> int:
        return data.table_row_count

    @classmethod
    @abstractmethod
    def summarize_fit(cls, data: TrainingData, design: Any, fit: AnyFit) -> dict[str, Any]:
        """The keys that the finished fit adds to its model's entry in summary.json."""


def look_up_inputs(tables: Sequence[np.ndarray], codes: np.ndarray) -> np.ndarray:
    """(rows, features), where `tables` holds each feature's input for each code."""
    return np.column_stack([table.take(row) for table, row in zip(tables, codes, strict=True)])


def compute_log_odds(probabilities: np.ndarray, smoothing: float) -> np.ndarray:
    return np.log((probabilities + smoothing) / (1 - probabilities + smoothing))
