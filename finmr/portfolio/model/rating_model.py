"""A fitted rating model: the training loans, and the parameters by which they vote."""

import warnings
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from finmr.portfolio.features import FeatureNames, FeatureValues
from finmr.portfolio.model.calibration import VoteCalibration
from finmr.portfolio.model.encoder import FeatureEncoder
lazy from finmr.estimators.neighbours.knn import RatingKNN

PAPER_SMOOTHING = 0.5


@dataclass(frozen=True)
class TrainingLoans:
    features: FeatureNames
    values: FeatureValues
    labels: np.ndarray  # each loan's rating, as an index below `rating_count`
    rating_count: int
    group_ids: np.ndarray  # loans with equal ids are never split between folds

    def __len__(self) -> int:
        return len(self.labels)

    def take_rows(self, rows: np.ndarray) -> TrainingLoans:
        return TrainingLoans(
            self.features,
            self.values.take_rows(rows),
            self.labels[rows],
            self.rating_count,
            self.group_ids[rows],
        )

    def compute_priors(self) -> np.ndarray:
        """Return each rating's fraction of the loans. An absent rating counts as half a loan."""
        counts = np.maximum(np.bincount(self.labels, minlength=self.rating_count), 0.5)
        return counts / counts.sum()


@dataclass(frozen=True)
class Hyperparameters:
    """With the defaults, the model is paper 3's.

    Attributes
    ----------
    k : the number of neighbours that vote.
    weights : the selected features, each with the factor on its scaled coordinates. None selects
        every feature and standardizes every coordinate.
    calibration : None adds the paper's constant to each rating's votes.
    """

    k: int = 1
    weights: dict[str, float] | None = None
    calibration: VoteCalibration | None = None


class RatingModel:
    def __init__(self, training: TrainingLoans, parameters: Hyperparameters) -> None:
        self.training, self.parameters = training, parameters
        self.selected_features = training.features.select_names(
            parameters.weights or training.features.names
        )

    def predict_probabilities(self, values: FeatureValues) -> np.ndarray:
        """Return shape (loans, ratings). A loan's rating is the first maximum of its row."""
        return self.predict_from_coordinates(np.hstack(self.encode_values(values)))

    def predict_from_coordinates(self, coordinates: np.ndarray) -> np.ndarray:
        fractions = np.zeros((len(coordinates), self.training.rating_count))
        fractions[:, self._classifier.classes_] = self._classifier.predict_proba(coordinates)
        calibration = self.parameters.calibration
        return calibration.compute_probabilities(fractions) if calibration else fractions

    def encode_values(self, values: FeatureValues) -> list[np.ndarray]:
        """Return a block of coordinates for each of `selected_features`."""
        values, weights = self._project_values(values), self.parameters.weights
        if weights is None:
            return self._encoder.encode_raw_values(values)
        blocks = zip(
            self.selected_features.names, self._encoder.encode_scaled_values(values), strict=True
        )
        return [weights[name] * block for name, block in blocks]

    def count_substitutions(self, values: FeatureValues) -> Counter[str]:
        return self._encoder.count_substitutions(self._project_values(values))

    def _project_values(self, values: FeatureValues) -> FeatureValues:
        return self.training.features.project_values(values, self.selected_features)

    @cached_property
    def _encoder(self) -> FeatureEncoder:
        return FeatureEncoder(self.selected_features, self._project_values(self.training.values))

    @cached_property
    def _classifier(self) -> RatingKNN:
        classifier = RatingKNN(
            min(self.parameters.k, len(self.training)),
            smoothing=0 if self.parameters.calibration else PAPER_SMOOTHING,
            standardize=self.parameters.weights is None,
        )
        coordinates = np.hstack(self.encode_values(self.training.values))
        with warnings.catch_warnings():
            # scikit-learn suspects a regression target if ratings have fewer than two loans each.
            warnings.filterwarnings("ignore", "The number of unique classes")
            return classifier.fit(coordinates, self.training.labels)
