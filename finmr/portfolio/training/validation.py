"""A model's metrics on a validation table: paper 3's Tables 1 and 3 and its Figure 1."""

from dataclasses import dataclass, replace

import numpy as np

from finmr.evaluation.classification import compute_class_metrics, compute_confusion_matrix
from finmr.evaluation.importance import compute_permutation_importance
from finmr.portfolio.features import FeatureValues
from finmr.portfolio.model.rating_model import RatingModel

_MAX_K = 6
_PERMUTATION_COUNT = 20
_MAX_PERMUTED_LOANS = 2_000


@dataclass(frozen=True)
class FeatureImportance:
    shuffled_accuracy: float
    ratio: float  # to the unshuffled accuracy; a lower ratio is a more important feature


@dataclass(frozen=True)
class ValidationResult:
    """`confusion` has a row for each actual rating and a column for each predicted one."""

    ratings: tuple[str, ...]
    confusion: np.ndarray
    f_scores: dict[str, float]  # NaN for a rating that is neither present nor predicted
    accuracy: float
    accuracy_by_k: dict[int, float]
    importance: dict[str, FeatureImportance]
    notes: dict[str, int]


def validate_model(
    model: RatingModel, values: FeatureValues, labels: np.ndarray, ratings: tuple[str, ...]
) -> ValidationResult:
    """`labels` index `ratings`, which are the model's followed by any that it does not know."""
    blocks = model.encode_values(values)
    coordinates, k = np.hstack(blocks), model.parameters.k
    # The calibration was fitted for the model's own k.
    models = {
        other_k: RatingModel(model.training, replace(model.parameters, k=other_k, calibration=None))
        for other_k in range(1, min(_MAX_K, len(model.training)) + 1)
    } | {k: model}
    predictions = {
        key: models.pop(key).predict_from_coordinates(coordinates).argmax(axis=1)
        for key in sorted(models)
    }
    accuracies = {key: float(np.mean(value == labels)) for key, value in predictions.items()}
    confusion = compute_confusion_matrix(labels, predictions[k], class_count=len(ratings))
    return ValidationResult(
        ratings=ratings,
        confusion=confusion,
        f_scores=dict(zip(ratings, compute_class_metrics(confusion).f1.tolist(), strict=True)),
        accuracy=accuracies[k],
        accuracy_by_k=accuracies,
        importance=_compute_importances(model, blocks, labels),
        notes=dict(model.count_substitutions(values)),
    )


def _compute_importances(
    model: RatingModel, blocks: list[np.ndarray], labels: np.ndarray
) -> dict[str, FeatureImportance]:
    """Section 4.1 of the paper."""
    rows = np.random.default_rng(0).permutation(len(labels))[:_MAX_PERMUTED_LOANS]

    def compute_accuracy(source_rows: np.ndarray) -> float:
        permuted = [block[source] for block, source in zip(blocks, source_rows, strict=True)]
        predicted = model.predict_from_coordinates(np.hstack(permuted)).argmax(axis=1)
        return float(np.mean(predicted == labels[rows]))

    baseline, accuracies = compute_permutation_importance(
        compute_accuracy, rows, len(blocks), repeat_count=_PERMUTATION_COUNT
    )
    return {
        name: FeatureImportance(accuracy, accuracy / baseline if baseline else np.nan)
        for name, accuracy in zip(model.selected_features.names, accuracies.tolist(), strict=True)
    }
