"""Paper 2's Table 3. It names no protocol, so training and held-out rows are both scored."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from finmr.cli.display import print_line, print_table
from finmr.compare.cross_validation import compute_metrics
from finmr.compare.experiment import plan_experiment
from finmr.estimators.jungle.classifier import WeightedDecisionJungle
from scripts.papers.tables import FOLD_COUNT, load_available_tables

# Accuracy, macro precision and macro recall in per cent: unweighted, then weighted.
PUBLISHED_METRICS = {
    "bank": [92.70, 89.09, 71.75, 92.70, 84.92, 75.93],
    "bank-full": [91.06, 81.81, 68.74, 91.17, 80.39, 72.17],
    "bank-additional": [94.54, 90.82, 79.14, 94.61, 87.39, 83.85],
    "banknote": [99.85, 99.87, 99.84, 100.00, 100.00, 100.00],
    "credit-approval": [92.80, 92.73, 92.75, 92.65, 92.57, 92.61],
    "credit-card": [83.05, 78.33, 66.95, 83.16, 77.93, 67.85],
    "german": [86.30, 85.45, 80.88, 85.70, 83.38, 81.98],
}
_METRICS = ("accuracy", "precision", "recall")


def compute_jungle_metrics(
    jungle: WeightedDecisionJungle, frame: pd.DataFrame, y: np.ndarray
) -> list[float]:
    """Return unweighted, then weighted metrics. Class weights affect only prediction."""
    variants = (
        compute_metrics(y, jungle.unweighted_proba(frame)),
        compute_metrics(y, jungle.predict_proba(frame)),
    )
    return [100 * variant[metric] for variant in variants for metric in _METRICS]


def cross_validate_jungle(
    jungle: WeightedDecisionJungle, frame: pd.DataFrame, y: np.ndarray
) -> np.ndarray:
    experiment = plan_experiment(frame, y, FOLD_COUNT)
    frame, y = frame.iloc[experiment.row_indices], y[experiment.row_indices]
    test_masks = [experiment.fold_indices == fold for fold in range(experiment.fold_count)]
    return np.mean(
        [
            compute_jungle_metrics(clone(jungle).fit(frame[~mask], y[~mask]), frame[mask], y[mask])
            for mask in test_masks
        ],
        axis=0,
    )


def reproduce_results(directory: Path) -> None:
    print_line("Paper 2, Table 3, in per cent: the unweighted jungle, then (W) the weighted one")
    preset = WeightedDecisionJungle.paper(random_state=0)
    results: dict[str, dict[str, Any]] = {
        name: {
            "published": PUBLISHED_METRICS[name],
            "training rows": compute_jungle_metrics(clone(preset).fit(frame, y), frame, y),
            "ten folds": cross_validate_jungle(preset, frame, y),
            "ten folds, defaults": cross_validate_jungle(
                WeightedDecisionJungle(random_state=0), frame, y
            ),
        }
        for name, (frame, y) in load_available_tables(directory, PUBLISHED_METRICS).items()
    }
    tables = list(results.values())
    results["mean"] = {
        protocol: np.mean([table[protocol] for table in tables], axis=0) for protocol in tables[0]
    }
    print_table(
        ["Table", "", *(f"{prefix}{metric}" for prefix in ("", "W ") for metric in _METRICS)],
        (
            [name if protocol == "published" else "", protocol, *(f"{value:.1f}" for value in row)]
            for name, protocols in results.items()
            for protocol, row in protocols.items()
        ),
        left_column_count=2,
    )
