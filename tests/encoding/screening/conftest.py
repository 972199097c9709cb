import numpy as np
import pytest

from finmr.encoding.screening.procedure import screen_columns, screen_with_labels
from finmr.tables.cells.parsing import parse_strings
from finmr.tables.detection.schema_inference import infer_column_schema


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def screen_table():
    """Screen a dictionary of cells. With `labels`, every row is a training row."""

    def screen_cells(table, labels=None, time_name=None, **options):
        columns = {name: parse_strings(list(map(str, cells))) for name, cells in table.items()}
        if time_name:
            column = columns.pop(time_name)
            options["time"] = infer_column_schema(time_name, column), column
        screening = screen_columns(columns, **options)
        if labels is None:
            return screening
        return screen_with_labels(screening, np.arange(len(labels)), labels)

    return screen_cells


@pytest.fixture
def find_reason(screen_table):
    """The reason for which a single column is excluded, or None."""

    def find_column_reason(name, cells, labels=None, **options):
        exclusion = screen_table({name: cells}, labels, **options).exclusions.get(name)
        return exclusion and exclusion.reason

    return find_column_reason
