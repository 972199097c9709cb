"""Choose the hyperparameters from the training loans, and measure that procedure on others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from finmr.portfolio.features import FeatureNames
from finmr.portfolio.model.calibration import VoteCalibration, fit_calibration
from finmr.portfolio.model.feature_weights import MAX_LOANS, learn_feature_weights
from finmr.portfolio.model.rating_model import (
    PAPER_SMOOTHING,
    Hyperparameters,
    RatingModel,
    TrainingLoans,
)

type Tuner = Callable[[TrainingLoans], Hyperparameters]
# Returns all the loans, with the features that the labels of the masked loans select.
type Screener = Callable[[np.ndarray], TrainingLoans]

# With fewer loans, cross-validation cannot tell the alternatives apart.
MIN_TUNING_LOANS = 50
_K_GRID = (1, 3, 7, 15, 31, 63)
_FOLD_COUNT = 5
# Folds are evaluated until they hold this many loans, and a larger fold is sampled.
_HELD_OUT_LOANS, _SELECTION_LOANS, _CALIBRATION_LOANS = 500, 3_000, 10_000
_MAX_FOLD_LOANS = 3_000
# The weights are evaluated in sample, so they must reduce the total loss of the paper's model by
# this margin: the loss of three loans that a single neighbour misclassifies.
_MIN_GAIN = 9


@dataclass(frozen=True)
class HeldOutResult:
    correct_count: int
    loan_count: int
    baseline_accuracy: float  # of always predicting the most frequent rating

    @property
    def accuracy(self) -> float:
        return self.correct_count / self.loan_count


def compute_shuffled_order(training: TrainingLoans) -> np.ndarray:
    """Return a pseudo-random order of the loans that is independent of row and column order."""
    features = training.features
    by_name = FeatureNames(tuple(sorted(features.numeric)), tuple(sorted(features.categorical)))
    records = features.project_values(training.values, by_name).pack_records()
    labels = training.labels.tolist()
    keys = list(zip(records, labels, training.group_ids.tolist(), strict=True))
    return np.random.default_rng(0).permutation(sorted(range(len(keys)), key=keys.__getitem__))


def tune_hyperparameters(training: TrainingLoans, k: int | None = None) -> Hyperparameters:
    """Choose the features, their weights, the calibration, and k unless it is given.

    `training` must be in the order of `compute_shuffled_order`.
    """
    priors = training.compute_priors()
    if len(training) < MIN_TUNING_LOANS or np.ptp(training.group_ids[:MAX_LOANS]) == 0:
        k = k or 1
        return Hyperparameters(k, None, VoteCalibration.from_smoothing(PAPER_SMOOTHING / k, priors))

    # With no smoothing, a model returns its vote fractions.
    paper = Hyperparameters(k or 1, None, VoteCalibration.from_smoothing(0, priors))
    sample = training.take_rows(np.arange(min(len(training), MAX_LOANS)))
    learned = replace(paper, weights=learn_feature_weights(sample))
    best, learned_loss = _choose_k(sample, learned, [k] if k else _K_GRID)
    if (_compute_loss(sample, paper) - learned_loss) * len(sample) < _MIN_GAIN:
        best = paper
    elif k is None and len(sample) < len(training) and best.k < _K_GRID[-1]:
        # The best k grows with the number of loans.
        best, _ = _choose_k(training, learned, _K_GRID[_K_GRID.index(best.k) :])
    votes, labels = _predict_out_of_fold(training, lambda _: best, _CALIBRATION_LOANS)
    return replace(best, calibration=fit_calibration(votes, labels, priors))


def measure_held_out_accuracy(
    training: TrainingLoans, tune: Tuner, screen: Screener | None
) -> HeldOutResult | None:
    """Repeat `screen` and `tune` without each fold. Returns None if there is only one group."""
    if np.ptp(training.group_ids) == 0:
        return None
    probabilities, labels = _predict_out_of_fold(training, tune, _HELD_OUT_LOANS, screen)
    return HeldOutResult(
        correct_count=int(np.sum(probabilities.argmax(axis=1) == labels)),
        loan_count=len(labels),
        baseline_accuracy=float(np.mean(labels == training.compute_priors().argmax())),
    )


def _choose_k(
    training: TrainingLoans, parameters: Hyperparameters, candidates: Sequence[int]
) -> tuple[Hyperparameters, float]:
    """Return `parameters` with the best of the increasing `candidates` as k, and its loss."""
    losses: dict[int, float] = {}
    for k in candidates:
        if losses and k > len(training) // 4:
            break
        losses[k] = _compute_loss(training, replace(parameters, k=k))
        if min(losses.values()) not in list(losses.values())[-2:]:
            break
    k = min(losses, key=losses.__getitem__)
    return replace(parameters, k=k), losses[k]


def _compute_loss(training: TrainingLoans, parameters: Hyperparameters) -> float:
    """Return the error rate plus the Brier score, which varies less between samples."""
    votes, labels = _predict_out_of_fold(training, lambda _: parameters, _SELECTION_LOANS)
    error_rate = np.mean(votes.argmax(axis=1) != labels)
    votes[np.arange(len(labels)), labels] -= 1
    return float(error_rate + (votes**2).sum() / len(labels))


def _predict_out_of_fold(
    training: TrainingLoans, tune: Tuner, min_loan_count: int, screen: Screener | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the probabilities and the labels of `min_loan_count` or more loans, or of all."""
    probabilities, labels = [], []
    folds = _assign_folds(training)
    for fold in np.unique(folds):
        loans = screen(folds != fold) if screen else training
        fitted = loans.take_rows(folds != fold)
        model = RatingModel(fitted, tune(fitted))
        held_out = loans.take_rows(
            np.flatnonzero(folds == fold)[: max(min_loan_count, _MAX_FOLD_LOANS)]
        )
        probabilities.append(model.predict_probabilities(held_out.values))
        labels.append(held_out.labels)
        if sum(map(len, labels)) >= min_loan_count:
            break
    return np.concatenate(probabilities), np.concatenate(labels)


def _assign_folds(training: TrainingLoans) -> np.ndarray:
    """Return each loan's fold. Groups are assigned in turn, sorted by their first loan's rating.

    `StratifiedGroupKFold` loops over the groups in Python, which is slower than the tuning itself.
    """
    _, first_rows, groups = np.unique(training.group_ids, return_index=True, return_inverse=True)
    order = np.lexsort([first_rows, training.labels[first_rows]])
    return (np.argsort(order) % _FOLD_COUNT)[groups]
