"""What approving the loans below a cut-off does to a portfolio."""

from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

import numpy as np

from finmr.evaluation.histogram import ScoreHistogram
from finmr.evaluation.intervals import Estimate
from finmr.evaluation.scored_rows import ScoredRows

SWAP_APPROVAL_RATES = (0.5, 0.6, 0.7, 0.8, 0.9)


class StrategyRow(TypedDict):
    cutoff: float
    approval_rate: float
    bad_rate: float | None
    declined_event_fraction: float
    expected_loss: NotRequired[float]
    profit: NotRequired[float]


class SwapSetRow(TypedDict):
    """The model approves the swap-in loans and declines the swap-out ones, unlike the benchmark."""

    approval_rate: float
    model_bad_rate: float | None
    benchmark_bad_rate: float | None
    swap_in_count: float
    swap_in_bad_rate: float | None
    swap_out_count: float
    swap_out_bad_rate: float | None


@dataclass(frozen=True)
class Economics:
    """An event loses `loss_rate` of a loan's exposure, and a non-event earns `margin` of it."""

    exposures: np.ndarray
    loss_rate: float
    margin: float


def find_cutoff(histogram: ScoreHistogram, approval_rate: float) -> float:
    """The cut-off, midway between two scores, that approves closest to `approval_rate`."""
    scores, weights = histogram.scores[::-1], histogram.weights.sum(0)[::-1]
    index = int(np.abs(np.cumsum(weights) / weights.sum() - approval_rate).argmin())
    return 1.0 if index == len(scores) - 1 else float(scores[index] + scores[index + 1]) / 2


def evaluate_cutoff(rows: ScoredRows, cutoff: float, economics: Economics | None) -> StrategyRow:
    approved = rows.weights * (rows.scores < cutoff)
    result: StrategyRow = {
        "cutoff": cutoff,
        "approval_rate": approved.sum() / rows.weights.sum(),
        "bad_rate": _compute_bad_rate(approved, rows.is_event),
        "declined_event_fraction": 1 - approved @ rows.is_event / (rows.weights @ rows.is_event),
    }
    if economics:
        exposures = approved * economics.exposures
        returns = np.where(rows.is_event, -economics.loss_rate, economics.margin)
        result["expected_loss"] = float(economics.loss_rate * exposures @ rows.scores)
        result["profit"] = float(exposures @ returns)
    return result


def summarize_benchmark(
    name: str,
    is_run: bool,
    model: ScoredRows,
    benchmark: ScoredRows,
    difference: Estimate,
    total_weight: float,
) -> dict[str, Any]:
    """`difference` is the model's lead in AUC. `total_weight` includes rows without a benchmark."""
    return {
        "name": name,
        "is_run": is_run,
        "row_count": model.weights.sum(),
        "unscored_row_count": round(total_weight - model.weights.sum(), 3),
        "auc": benchmark.auc,
        "model_auc": model.auc,
        "auc_difference": difference.value,
        "auc_difference_interval": difference.interval,
        "swap_sets": compute_swap_sets(model, benchmark),
    }


def compute_swap_sets(model: ScoredRows, benchmark: ScoredRows) -> list[SwapSetRow]:
    """Both score the same rows. Tied loans are approved in part, so that the rates are equal."""
    table, weights, is_event = [], model.weights, model.is_event
    for rate in SWAP_APPROVAL_RATES:
        by_model, by_benchmark = (_approve_fraction(rows, rate) for rows in (model, benchmark))
        swap_in = weights * np.maximum(by_model - by_benchmark, 0)
        swap_out = weights * np.maximum(by_benchmark - by_model, 0)
        table.append(
            SwapSetRow(
                approval_rate=rate,
                model_bad_rate=_compute_bad_rate(weights * by_model, is_event),
                benchmark_bad_rate=_compute_bad_rate(weights * by_benchmark, is_event),
                swap_in_count=swap_in.sum(),
                swap_in_bad_rate=_compute_bad_rate(swap_in, is_event),
                swap_out_count=swap_out.sum(),
                swap_out_bad_rate=_compute_bad_rate(swap_out, is_event),
            )
        )
    return table


def _approve_fraction(rows: ScoredRows, approval_rate: float) -> np.ndarray:
    """The fraction of each row that is approved."""
    indices = np.unique(rows.scores, return_inverse=True)[1]
    weights = np.bincount(indices, rows.weights)
    remaining = approval_rate * weights.sum() - (np.cumsum(weights) - weights)
    return np.clip(remaining / np.maximum(weights, 1e-300), 0, 1)[indices]


def _compute_bad_rate(weights: np.ndarray, is_event: np.ndarray) -> float | None:
    return float(weights @ is_event / weights.sum()) if weights.sum() > 1e-9 else None
