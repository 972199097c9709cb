import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from finmr.encoding.binning.edges import convert_threshold_to_edge
from finmr.encoding.binning.learning import learn_feature
from finmr.encoding.features import MISSING_CODE, OTHER_CODE
from finmr.spec.features import FeatureSpec
from finmr.tables.column import Column
from finmr.tables.schema import ColumnSchema

float_arrays = st.lists(st.floats(), min_size=1, max_size=300).map(np.array)


def learn_numbers(numbers, **spec):
    column = Column(np.asarray(numbers, float))
    return learn_feature(ColumnSchema("x", "number"), column, spec=FeatureSpec(**spec))


def make_string_column(texts):
    codes, strings = pd.factorize(np.array(texts, object))
    return Column(np.full(len(texts), np.nan), codes.astype(np.int32), tuple(strings))


def get_labels(binned, column):
    labels = binned.format_bin_labels()
    return [labels[index] for index in binned.bin_by_code[binned.feature.encode_column(column)]]


@given(float_arrays, float_arrays)
def test_codes_equal_a_binary_search(seen, unseen):
    feature, numbers = learn_numbers(seen).feature, np.r_[seen, unseen]
    expected = feature.first_interval_code + np.searchsorted(feature.fine_edges, numbers, "right")
    expected = np.where(feature.has_intervals, expected, OTHER_CODE)
    expected[np.isnan(numbers)] = MISSING_CODE
    for code, text in enumerate(feature.special_values, feature.first_special_code):
        expected[numbers == float(text)] = code
    assert feature.encode_column(Column(numbers)).tolist() == expected.tolist()


@given(st.integers(0, 999), st.integers(-3, 6))
def test_edges_are_round_and_reach_into_both_tails(seed, exponent):
    numbers = np.random.default_rng(seed).lognormal(size=30_000) * 10.0**exponent
    thresholds = learn_numbers(numbers).feature.fine_edges
    edges = list(map(convert_threshold_to_edge, thresholds))
    assert all(float(f"{edge:.3g}") == edge for edge in edges)
    fractions = np.bincount(np.searchsorted(thresholds, numbers, "right")) / len(numbers)
    assert max(fractions[0], fractions[-1]) < 0.0012
    assert fractions.max() < 0.045


@pytest.mark.parametrize("trains_on_widened", [False, True])
def test_a_value_widened_from_float32_keeps_its_code(trains_on_widened):
    rates = np.random.default_rng(0).integers(1, 40, 5_000) / 20
    widened = rates.astype(np.float32).astype(float)
    feature = learn_numbers(widened if trains_on_widened else rates).feature
    codes = feature.encode_column(Column(rates))
    assert len(set(codes)) > 30
    assert (feature.encode_column(Column(widened)) == codes).all()


@pytest.mark.parametrize(
    ("low", "high", "codes"),
    [
        (0, 120, ["-8"]),
        (0, 120, ["-9", "-8", "-7"]),
        (0, 30, ["-1"]),
        (300, 850, ["0"]),
        (300, 850, ["999"]),
        (0, 12, ["96", "98"]),
        (18, 80, ["-inf", "99", "inf"]),
        (0, 100_000, ["9999"]),
        (-50, 50, []),
        (-3, 4, []),
        (1, 100, []),
    ],
)
def test_special_values_are_detected(low, high, codes):
    ordinary = np.random.default_rng(0).integers(low, high, 4_000)
    binned = learn_numbers(np.r_[ordinary, np.repeat(list(map(float, codes)), 100)])
    assert list(binned.feature.special_values) == codes
    assert get_labels(binned, Column(np.array(codes, float))) == codes


@given(st.integers(0, 999))
def test_a_long_tail_holds_no_special_value(seed):
    amounts = np.random.default_rng(seed).lognormal(8, 2, 3_000).round(-2)
    assert learn_numbers(amounts).feature.special_values == ()


def test_a_mostly_zero_column_has_several_bins_for_the_rest():
    amounts = np.r_[np.zeros(30_000), np.random.default_rng(0).lognormal(5, 1.5, 400)]
    binned = learn_numbers(amounts)
    assert len(binned.feature.fine_edges) >= 20
    assert len(binned.interval_bins) >= 6


def test_the_spec_adds_edges_and_special_values():
    feature = learn_numbers(np.arange(1_000), edges=(123.0,), special=("500", "n/k")).feature
    assert 123 in feature.fine_edges
    assert (feature.special_values, feature.levels) == (("500",), ("n/k",))


def test_categories_ignore_case_and_never_name_rare_levels():
    column = make_string_column(["Car"] * 9 + ["CAR"] + ["boat"] * 6 + ["moon"])
    binned = learn_feature(ColumnSchema("x", "category"), column, vocabulary={"moon": 7})
    unseen = make_string_column(["car", "BOAT", "moon", "new", None])
    assert get_labels(binned, unseen) == ["Car", "boat", "(other)", "(other)", "(missing)"]
    assert binned.feature.levels == ("boat", "Car", "moon")
    assert binned.drop_rare_levels()[0].feature.levels == ("boat", "Car")
