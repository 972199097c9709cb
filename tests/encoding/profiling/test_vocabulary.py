from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from finmr.encoding.profiling.vocabulary import Vocabularies
from finmr.tables.cells.parsing import parse_strings
from finmr.tables.schema import ColumnSchema

CELLS = st.integers(0, 9).map(str) | st.integers(0, 10**12).map(str) | st.sampled_from(["a", ""])


def count_batches(batches, max_size, schema):
    total = Vocabularies()
    for cells in batches:
        total.merge_counts(total.count_columns({"x": parse_strings(cells)}), max_size)
    return total.count_levels(schema)


@given(st.lists(st.lists(CELLS, min_size=1, max_size=20), max_size=5), st.integers(1, 30))
def test_counts_equal_brute_force_until_the_integers_overflow(batches, max_size):
    expected = Counter(cell for cells in batches for cell in cells if cell)
    if len(expected.keys() - {"a"}) > max_size:
        expected &= Counter(a=expected["a"])
    assert count_batches(batches, max_size, ColumnSchema("x", "category")) == expected


def test_integer_levels_are_spelled_by_the_schema():
    schema = ColumnSchema("x", "category", code_width=3)
    assert count_batches([["007", "120"], ["007"]], 10, schema) == {"007": 2, "120": 1}
