"""A table as a float matrix, with its text read as `finmr run` reads it."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from finmr.encoding.features import Feature
from finmr.encoding.levels import count_strings
from finmr.estimators.categories import rank_categories
from finmr.estimators.inputs import FeatureTable, TrainingSet
from finmr.support.errors import FinmrError
from finmr.tables.batch import ColumnProjection
from finmr.tables.column import Column
from finmr.tables.detection.schema_inference import infer_column_schema
from finmr.tables.formats.frames import read_frame
from finmr.tables.names import normalize_text
from finmr.tables.schema import ColumnSchema

_NUMERIC_TYPES = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


@dataclass(frozen=True)
class CategoryEncoder:
    """`ranks` orders the codes of `feature` by their class fractions in the training rows."""

    feature: Feature
    ranks: np.ndarray

    @staticmethod
    def from_column(schema: ColumnSchema, column: Column, rows: TrainingSet) -> CategoryEncoder:
        frequencies, weights = rows.weights.frequencies, rows.weights.weights
        levels = [text for text, count in count_strings(column, frequencies).items() if count > 1]
        feature = Feature(schema, tuple(sorted(levels, key=normalize_text)))
        codes = feature.encode_column(column)
        ranks = rank_categories(
            codes, rows.labels, feature.code_count, weights=weights, frequencies=frequencies
        )
        return CategoryEncoder(feature, ranks)


@dataclass(frozen=True)
class MatrixEncoder:
    """Numbers stay, dates become days, categories become ranks, and missing numbers NaN.

    Both attributes are keyed by column index. A column of a numeric dtype has no schema.
    """

    schemas: dict[int, ColumnSchema] = field(default_factory=dict)
    category_encoders: dict[int, CategoryEncoder] = field(default_factory=dict)

    @staticmethod
    def from_training_set(rows: TrainingSet) -> MatrixEncoder:
        encoder = MatrixEncoder()
        if isinstance(rows.table, np.ndarray):
            return encoder
        for index, (name, series) in enumerate(rows.table.items()):
            if not _holds_numbers(series):
                column = read_series(series)
                schema = encoder.schemas[index] = infer_column_schema(str(name), column)
                if schema.type == "category":
                    encoder.category_encoders[index] = CategoryEncoder.from_column(
                        schema, schema.convert_column(column), rows
                    )
        return encoder

    def transform(self, table: FeatureTable) -> np.ndarray:
        """Raises FinmrError if a column of numbers or dates now holds mostly other text."""
        if isinstance(table, np.ndarray) and not self.schemas:
            return table
        matrix = np.empty(table.shape)
        for index, (name, series) in enumerate(pd.DataFrame(table).items()):
            if index not in self.schemas and _holds_numbers(series):
                matrix[:, index] = series.to_numpy(np.float64, na_value=np.nan)
                continue
            schema = self.schemas.get(index, ColumnSchema(str(name), "number"))
            column = schema.convert_column(read_series(series))
            if encoder := self.category_encoders.get(index):
                matrix[:, index] = encoder.ranks[encoder.feature.encode_column(column)]
            else:
                check_readable(schema, column)
                matrix[:, index] = column.numbers
        return matrix


def read_series(series: pd.Series) -> Column:
    """The untyped cells of `series`."""
    return read_frame(series.to_frame("x"), ColumnProjection(("x",))).columns["x"]


def check_readable(schema: ColumnSchema, column: Column) -> None:
    """Raise FinmrError if most cells of a converted number or date `column` are other text.

    One repeated string, such as `unknown`, is a placeholder for a missing value.
    """
    string_count, cell_count = int(column.is_string.sum()), int((~column.is_missing).sum())
    if 2 * string_count > cell_count and (len(column.strings) > 1 or schema.type == "date"):
        raise FinmrError(
            f"Column {schema.name!r} held {schema.type}s in training, but {string_count:,} of its "
            f"{cell_count:,} values here are not {schema.type}s."
        )


def _holds_numbers(series: pd.Series) -> bool:
    return series.dtype.kind in "biuf" or pd.api.types.infer_dtype(series) in _NUMERIC_TYPES
