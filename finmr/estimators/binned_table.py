"""An estimator's table in the bins that `finmr run` would give it, and its feature selection."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from finmr.encoding.binning.learning import learn_feature
from finmr.encoding.bins import BinnedFeature
from finmr.encoding.features import Feature, encode_features
from finmr.encoding.levels import count_strings
from finmr.encoding.screening.procedure import convert_code_columns, screen_columns
from finmr.estimators.inputs import FeatureTable, TrainingSet
from finmr.estimators.matrix_encoder import check_readable, read_series
from finmr.selection.procedure import MeasureFeatures, make_in_process_measurer
from finmr.spec.exclusions import Exclusion
from finmr.spec.features import DEFAULT_FEATURE_SPEC, FeatureSpec
from finmr.support.errors import FinmrError

# Column names, or indices into the columns.
type ColumnKeys = Collection[str | int]


@dataclass(frozen=True)
class BinnedTable:
    """`codes` is (features, rows). `exclusions` covers the columns that are not features."""

    rows: TrainingSet
    features: list[BinnedFeature]
    codes: np.ndarray
    exclusions: dict[str, Exclusion]

    @staticmethod
    def from_training_set(
        rows: TrainingSet,
        names: Sequence[str],
        *,
        use: ColumnKeys | str = (),
        categorical: ColumnKeys = (),
        specs: Mapping[str, FeatureSpec] | None = None,
    ) -> BinnedTable:
        """Apply the exclusions that need no labels, except to the columns in `use` or "all".

        The caller chose the columns, so none is excluded for predicting the labels too well.
        """
        if len(np.unique(rows.labels)) < 2:
            raise FinmrError("y has only one class among the rows of positive weight.")
        frame, frequencies = pd.DataFrame(rows.table), rows.weights.frequencies
        columns = {name: read_series(frame.iloc[:, index]) for index, name in enumerate(names)}
        screening = screen_columns(
            columns,
            use=names if use == "all" else resolve_columns(names, use, "use"),
            column_types=dict.fromkeys(
                resolve_columns(names, categorical, "categorical"), "category"
            ),
        )
        if not screening.schemas:
            reasons = "; ".join(f"{name!r} is {why}" for name, why in screening.exclusions.items())
            raise FinmrError(f"No column can be a feature: {reasons}. To include one, pass `use`.")
        screening = convert_code_columns(screening, np.arange(len(frame)), rows.labels, frequencies)
        features = []
        for name, schema in screening.schemas.items():
            column = columns[name] = schema.convert_column(columns[name])
            spec = (specs or {}).get(name, DEFAULT_FEATURE_SPEC)
            vocabulary = count_strings(column, frequencies)
            features.append(learn_feature(schema, column, frequencies, vocabulary, spec))
        codes, _ = encode_features([binned.feature for binned in features], columns, False)
        return BinnedTable(rows, features, codes, screening.exclusions)

    def make_measurer(self, class_indices: np.ndarray, class_count: int) -> MeasureFeatures:
        """The counterpart of the entropy job, with every row as a training row."""
        return make_in_process_measurer(
            self.features,
            self.codes,
            class_indices,
            np.zeros(len(class_indices), np.uint8),
            self.rows.weights.totals,
            class_count,
            self.rows.weights.frequencies,
        )


def encode_table(
    table: FeatureTable, names: Sequence[str], features: Sequence[Feature]
) -> np.ndarray:
    """The codes of `features`, as (features, rows), in a table whose columns have `names`."""
    frame, columns = pd.DataFrame(table), {}
    for feature in features:
        series = frame.iloc[:, names.index(feature.name)]
        columns[feature.name] = feature.schema.convert_column(read_series(series))
        if feature.type != "category" and not feature.levels:
            check_readable(feature.schema, columns[feature.name])
    return encode_features(features, columns, with_values=False)[0]


def resolve_columns(names: Sequence[str], keys: ColumnKeys | str, parameter: str) -> list[str]:
    """The name of each of `keys`. Raises FinmrError, naming `parameter`, for an unknown one."""
    name_by_key = dict(enumerate(names)) | {name: name for name in names}
    keys = [keys] if isinstance(keys, str) else list(keys)
    if unknown := [key for key in keys if key not in name_by_key]:
        raise FinmrError(f"{parameter} names {unknown[0]!r}, which is not a column of X.")
    return [name_by_key[key] for key in keys]
