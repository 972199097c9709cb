"""The column rules that use labels, applied to the training rows of each fold."""

from dataclasses import replace

import numpy as np

from finmr.compare.experiment import Experiment
from finmr.compare.preprocessing import ColumnChoice
from finmr.compare.table import ComparisonTable
from finmr.encoding.screening.procedure import screen_with_labels
from finmr.spec.exclusions import Exclusion

# With more folds than this, consecutive folds share one decision, made without any of their rows.
_MAX_DECISION_COUNT = 10


def screen_folds(
    experiment: Experiment, table: ComparisonTable
) -> tuple[Experiment, list[dict[str, Exclusion]]]:
    """The experiment with each fold's columns, and the columns that each fold excludes."""
    labels, names = experiment.labels, list(table.features)
    if table.event_label is not None:
        labels = labels == list(experiment.class_sizes).index(table.event_label)
    choices, exclusions = [], []
    decision_count = min(experiment.fold_count, _MAX_DECISION_COUNT)
    for folds in np.array_split(np.arange(experiment.fold_count), decision_count):
        is_training = experiment.get_training_mask(folds[0])
        is_training &= ~np.isin(experiment.fold_indices, folds)
        screening = screen_with_labels(
            table.screening, experiment.row_indices[is_training], labels[is_training]
        )
        screening.check_has_features()
        schemas, excluded = screening.schemas, screening.exclusions
        choice = ColumnChoice(
            is_used=np.array([name in schemas for name in names]),
            is_categorical=np.array(
                [n in schemas and schemas[n].type == "category" for n in names]
            ),
        )
        choices += [choice] * len(folds)
        exclusions += [{name: excluded[name] for name in names if name in excluded}] * len(folds)
    return replace(experiment, column_choices=choices), exclusions
