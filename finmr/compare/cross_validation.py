"""Fit several classifiers on the same folds, and summarize their test metrics."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from finmr.compare.candidates import CandidateModel
from finmr.compare.experiment import Experiment
from finmr.compare.preprocessing import CrossValidationFold
from finmr.evaluation.classification import (
    compute_confusion_matrix,
    compute_decision_metrics,
)
from finmr.evaluation.histogram import ScoreHistogram, compute_one_vs_rest_histograms
from finmr.support.errors import FinmrError

_BOOTSTRAP_COUNT = 200


@dataclass(frozen=True)
class ModelResult:
    """Each metric's mean and standard deviation, and the mean seconds for one fold."""

    title: str
    mean: dict[str, float]
    deviation: dict[str, float]
    fit_seconds: float
    predict_seconds: float


# The matrices are small, so more BLAS threads only add synchronization.
@threadpool_limits.wrap(limits=1, user_api="blas")
def cross_validate(
    experiment: Experiment,
    models: Sequence[CandidateModel],
    event_class: int | None = None,
    on_fold: Callable[[], object] = lambda: None,
) -> list[ModelResult]:
    """Score each fold with models fitted on its training rows, calling `on_fold` after each."""
    scores = np.zeros((len(models), len(experiment.labels), len(experiment.class_sizes)))
    seconds = np.zeros((len(models), 2))
    for model in models:
        _warm_up_model(model)
    for fold_index in range(experiment.fold_count):
        fold = experiment.prepare_fold(fold_index)
        one_hot_fold = fold.encode_one_hot() if any(model.one_hot for model in models) else fold
        for model_index, model in enumerate(models):
            fold_scores, elapsed = _score_fold(
                model, one_hot_fold if model.one_hot else fold, experiment.seed
            )
            scores[model_index, experiment.fold_indices == fold_index] = fold_scores
            seconds[model_index] += elapsed
        on_fold()
    return [
        ModelResult(
            model.title,
            *_summarize_metrics(experiment, model_scores, event_class),
            *(model_seconds / experiment.fold_count),
        )
        for model, model_scores, model_seconds in zip(models, scores, seconds, strict=True)
    ]


def compute_metrics(
    labels: np.ndarray,
    class_scores: np.ndarray,
    weights: np.ndarray | None = None,
    event_class: int | None = None,
) -> dict[str, float]:
    """Metrics of the predicted class, which is the highest-scoring one, and of the ranking.

    Without `event_class`, AUC and average precision are macro averages of one class against the
    rest. With it they are that class's, and two more metrics give its recall.
    `event_recall` flags as many rows as there are events, because a rare event is almost never the
    highest-scoring class.
    """
    predicted = class_scores.argmax(axis=1)
    matrix = compute_confusion_matrix(labels, predicted, weights, class_scores.shape[1])
    metrics = compute_decision_metrics(matrix)
    histograms = compute_one_vs_rest_histograms(labels, class_scores, weights)
    if event_class is not None:
        histograms = [histograms[event_class]]
        metrics["event_recall"] = _compute_top_recall(histograms[0], histograms[0].event_rate)
        metrics["top_decile_recall"] = _compute_top_recall(histograms[0], 0.1)
    return metrics | {
        "auc": float(np.mean([histogram.auc for histogram in histograms])),
        "average_precision": float(np.mean([one.average_precision for one in histograms])),
    }


def _compute_top_recall(histogram: ScoreHistogram, fraction: float) -> float:
    """The fraction of the events in the highest-scoring `fraction` of the rows, ties pro rata."""
    non_events, events = np.pad(histogram.weights.cumsum(1), ((0, 0), (1, 0)))
    totals = non_events + events
    return float(np.interp(fraction * totals[-1], totals, events) / events[-1])


def _warm_up_model(model: CandidateModel) -> None:
    """Exclude compilation and lazy imports from the measured times."""
    values = np.random.default_rng(0).random((40, 3))
    _score_fold(model, CrossValidationFold(values, np.arange(40) % 2, values, np.zeros(3, bool)), 0)


def _score_fold(
    model: CandidateModel, fold: CrossValidationFold, seed: int
) -> tuple[np.ndarray, tuple[float, float]]:
    """A score for each test row and class, and the seconds to fit and to predict."""
    estimator = clone(model.estimator)
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=seed)
    if model.is_binning:
        fold = fold.unprocessed or fold
        estimator.set_params(categorical=np.flatnonzero(fold.is_categorical).tolist())
    if fold.weights is not None and not model.accepts_weights:
        fold = fold.resample_by_weight()
    fit_parameters = {} if fold.weights is None else {"sample_weight": fold.weights}
    start_time = perf_counter()
    # Each model keeps its iteration limit, as it would when used untuned.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        try:
            estimator.fit(fold.train, fold.labels, **fit_parameters)
        except ValueError as error:
            raise FinmrError(
                f"{model.title} cannot be fitted to this table. Omit it from --models: {error}"
            ) from error
    fitted_time = perf_counter()
    method = "predict_proba" if hasattr(estimator, "predict_proba") else "decision_function"
    with np.errstate(divide="ignore", invalid="ignore"):  # naive Bayes, if no feature varies
        scores = getattr(estimator, method)(fold.test)
    elapsed = fitted_time - start_time, perf_counter() - fitted_time
    class_scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    return np.nan_to_num(class_scores), elapsed


def _summarize_metrics(
    experiment: Experiment, scores: np.ndarray, event_class: int | None
) -> tuple[dict[str, float], dict[str, float]]:
    def evaluate_rows(rows: np.ndarray) -> dict[str, float]:
        weights = None if experiment.weights is None else experiment.weights[rows]
        return compute_metrics(experiment.labels[rows], scores[rows], weights, event_class)

    if experiment.is_leave_one_out:
        # One row has no AUC or recall, so pool the rows and bootstrap the deviation.
        samples = pd.DataFrame(map(evaluate_rows, _draw_bootstrap_samples(experiment)))
        return evaluate_rows(np.arange(len(scores))), samples.std().to_dict()
    by_fold = pd.DataFrame(
        evaluate_rows(experiment.fold_indices == index) for index in range(experiment.fold_count)
    )
    return by_fold.mean().to_dict(), by_fold.std().to_dict()


def _draw_bootstrap_samples(experiment: Experiment) -> Iterator[np.ndarray]:
    """Row indices, resampled with replacement within each class."""
    rng = np.random.default_rng(experiment.seed)
    class_rows = [np.flatnonzero(experiment.labels == c) for c in np.unique(experiment.labels)]
    for _ in range(_BOOTSTRAP_COUNT):
        yield np.concatenate([rng.choice(rows, len(rows)) for rows in class_rows])
