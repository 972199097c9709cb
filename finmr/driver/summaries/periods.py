"""The event rate by vintage, and a model's AUC and drift by period on held-out rows."""

from dataclasses import replace

import numpy as np

from finmr.driver.stages.evaluation import EvaluatedModel
from finmr.encoding.encoded_batch import EncodedBatch
from finmr.encoding.population.periods import assign_periods
from finmr.encoding.sampling import reweight_sample
from finmr.evaluation.scored_rows import ScoredRows
from finmr.runs.summary import PeriodEntry, VintageEntry
from finmr.scoring.drift import compute_drift, count_bins
from finmr.tables.schema import ColumnSchema

# A vintage is immature if its event rate is clearly below that of the earlier vintages.
_MAX_IMMATURE_RATE_RATIO = 0.75
_MIN_IMMATURE_Z_SCORE = 3


def summarize_vintages(
    schema: ColumnSchema, sample: EncodedBatch, table_row_counts: np.ndarray
) -> list[VintageEntry]:
    """`sample` has rows of every partition, weighted to represent the table."""
    assert sample.times is not None and sample.frequencies is not None
    names, indices = assign_periods(sample.times, schema.type == "date")
    totals = np.bincount(indices, sample.weights)
    events = np.bincount(indices, sample.weights * sample.is_event)
    squares = np.bincount(indices, sample.weights**2 / sample.frequencies * sample.is_event)
    event_weight = squares.sum() / events.sum()
    immature_count = count_immature_vintages(events / event_weight, totals / event_weight)
    unweighted = replace(sample, sample_weight=sample.frequencies)
    row_counts = np.bincount(indices, reweight_sample(unweighted, table_row_counts).weights)
    return [
        {
            "period": name,
            "row_count": round(row_counts[index]),
            "event_rate": float(events[index] / totals[index]),
            "is_immature": index >= len(names) - immature_count,
        }
        for index, name in enumerate(names)
    ]


def count_immature_vintages(event_counts: np.ndarray, row_counts: np.ndarray) -> int:
    """The longest run of final vintages whose event rates are all well below the earlier rate.

    The run as a whole must be significantly lower, by the test of two Poisson rates.
    """
    for start in range(1, len(row_counts)):
        earlier_rate = event_counts[:start].sum() / row_counts[:start].sum()
        later_fraction = row_counts[start:].sum() / row_counts.sum()
        expected = event_counts.sum() * later_fraction
        z_score = (expected - event_counts[start:].sum()) / np.sqrt(expected * (1 - later_fraction))
        max_counts = _MAX_IMMATURE_RATE_RATIO * earlier_rate * row_counts[start:]
        if z_score > _MIN_IMMATURE_Z_SCORE and (event_counts[start:] < max_counts).all():
            return len(row_counts) - start
    return 0


def summarize_periods(
    schema: ColumnSchema, evaluated: EvaluatedModel, validation_rows: EncodedBatch
) -> list[PeriodEntry]:
    rows = EncodedBatch.from_batches([validation_rows, evaluated.test_rows])
    assert rows.times is not None
    scores = np.r_[evaluated.validation.scores, evaluated.test.scores]
    all_scored = ScoredRows(rows.is_event, scores, rows.weights, rows.group_keys)
    names, period_indices = assign_periods(rows.times, schema.type == "date")
    groups = 2 * period_indices + (np.arange(len(rows)) >= len(validation_rows))
    periods: list[PeriodEntry] = []
    for group in np.unique(groups[rows.weights > 0]):
        period_rows = rows.take_rows(groups == group)
        scored = all_scored.take_rows(groups == group)
        has_auc = scored.histogram.has_both_classes
        histograms = count_bins(evaluated.model, period_rows.codes, scored.scores, scored.weights)
        row_counts = evaluated.validation.effective_row_count, scored.effective_row_count
        drift = compute_drift(evaluated.model, histograms, row_counts)
        periods.append(
            {
                "period": names[group // 2],
                "part": "test" if group % 2 else "validation",
                "rows": period_rows.represented_row_count,
                "risk_share": scored.histogram.event_rate,
                "predicted": scored.histogram.mean_score,
                "auc": scored.auc if has_auc else None,
                "auc_interval": scored.estimate_auc().interval if has_auc else None,
                "psi": drift["score"],
                "psi_level": drift["score_level"],
            }
        )
    return periods
