import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mutual_info_score, normalized_mutual_info_score

from finmr.encoding.binning.learning import learn_feature
from finmr.selection.procedure import make_in_process_measurer
from finmr.selection.relevance import MAX_CANDIDATES, filter_relevant_features
from finmr.selection.search import search_candidates
from finmr.selection.woe import compute_woe
from finmr.spec.exclusions import DropReason
from finmr.support.errors import FinmrError
from finmr.tables.column import Column
from finmr.tables.schema import ColumnSchema


def measure_table(numbers, is_event, weights=None, with_pairs=True):
    """The features, their measures and each row's bins."""
    columns, indices = list(map(Column, numbers)), list(range(len(numbers)))
    features = [learn_feature(ColumnSchema(f"x{j}", "number"), columns[j]) for j in indices]
    codes = np.array([features[j].feature.encode_column(columns[j]) for j in indices])
    partitions = np.zeros(len(is_event), np.uint8)
    measure_features = make_in_process_measurer(features, codes, is_event, partitions, weights)
    bins = [features[j].bin_by_code[codes[j]] for j in indices]
    return features, measure_features(indices, indices * with_pairs), bins


def make_table(seed, row_count=1_500, column_count=5):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(column_count, row_count)) + 0.5 * rng.normal(size=row_count)
    return numbers, rng.logistic(size=row_count) < rng.normal(size=column_count) @ numbers


@given(st.integers(0, 999))
def test_measures_equal_a_direct_computation(seed):
    numbers, is_event = make_table(seed, 300, 3)
    _, measures, bins = measure_table(numbers, is_event)
    for j, actual in enumerate(measures):
        assert actual.entropy == pytest.approx(entropy(np.bincount(bins[j]), base=2))
        gain = mutual_info_score(is_event, bins[j]) / np.log(2)
        assert actual.information_gain == pytest.approx(gain)
        assert actual.su == pytest.approx(normalized_mutual_info_score(is_event, bins[j]))
        pair_su = [normalized_mutual_info_score(bins[j], later) for later in bins[j + 1 :]]
        assert actual.pair_su == pytest.approx(pair_su)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_search_equals_forward_selection_on_the_rows(is_weighted):
    numbers, is_event = make_table(3)
    weights = np.random.default_rng(0).integers(1, 5, len(is_event)) * 1.0 if is_weighted else None
    features, measures, bins = measure_table(numbers, is_event, weights)
    woe = np.transpose(
        [
            compute_woe(feature, measure.counts.compute_effective_counts())[row_bins]
            for feature, measure, row_bins in zip(features, measures, bins, strict=True)
        ]
    )

    def compute_r2(subset):
        inputs = woe[:, subset]
        return LinearRegression().fit(inputs, is_event, weights).score(inputs, is_event, weights)

    order = []
    for _ in range(4):
        order.append(max(set(range(5)) - set(order), key=lambda j: compute_r2([*order, j])))
    result = search_candidates(features, measures, eta=1, max_features=4)
    assert result.order == order
    assert np.cumsum(result.gains) == pytest.approx([compute_r2(order[: k + 1]) for k in range(4)])


def test_eta_excludes_the_weaker_of_two_near_duplicates():
    numbers, is_event = make_table(0, 20_000, 1)
    numbers = np.r_[numbers, numbers + np.random.default_rng(1).normal(0, 0.15, numbers.shape)]
    features, measures, _ = measure_table(numbers, is_event)
    result = search_candidates(features, measures, eta=0.4, max_features=5)
    assert result.order == [int(measures[1].su > measures[0].su)]
    assert [e.reason for e in result.exclusions.values()] == [DropReason.REDUNDANT]


@pytest.mark.parametrize("blank", [np.nan, -9])
def test_features_that_are_blank_together_are_not_redundant(blank):
    rng = np.random.default_rng(0)
    numbers = rng.integers(0, 30, (4, 8_000)).astype(float)
    is_event = rng.logistic(size=8_000) < (numbers.sum(0) - 58) / 10
    numbers[:, :6_800] = blank
    features, measures, _ = measure_table(numbers, is_event)
    assert len(search_candidates(features, measures, eta=0.5, max_features=5).order) == 4


def test_delta_is_a_threshold_on_su():
    features, measures, _ = measure_table(*make_table(1))
    ranked = np.argsort([measure.su for measure in measures])
    candidates, _ = filter_relevant_features(features, measures, measures[ranked[2]].su)
    assert candidates == sorted(ranked[3:])
    with pytest.raises(FinmrError, match="above delta"):
        filter_relevant_features(features, measures, 0.99)


def test_candidates_are_bounded():
    features, measures, _ = measure_table(*make_table(0, 500, 100), with_pairs=False)
    assert len(filter_relevant_features(features, measures, 0.0)[0]) == MAX_CANDIDATES


def test_woe_is_the_textbook_value_with_many_rows_and_shrinks_with_few():
    binned = learn_feature(ColumnSchema("x", "number"), Column(np.arange(600.0) % 4))
    counts = np.array([[0, 0, 9, 7, 8, 2], [0, 0, 1, 3, 1, 6]], float)
    fractions = counts[:, 2:] / counts.sum(1, keepdims=True)
    textbook = np.r_[0, 0, np.log(fractions[1] / fractions[0])]
    assert compute_woe(binned, counts * 1e5) == pytest.approx(textbook, abs=1e-3)
    assert np.ptp(compute_woe(binned, counts)) < np.ptp(textbook)
