import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from finmr.estimators.weights import RowWeights, hash_matrix_rows


def draw_loans(seed, row_count):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 3))
    probabilities = 1 / (1 + np.exp(3.4 - X @ [1, 0.5, 0]))
    return X, (rng.random(row_count) < probabilities).astype(int), probabilities


def interpret_weights(X, y, weights):
    X = np.asarray(X, float)
    return RowWeights.from_sample_weight(np.array(weights), y, lambda: hash_matrix_rows(X))


@pytest.mark.parametrize("scale", [1, 1000, 1e-7])
@pytest.mark.parametrize(
    ("patterns", "weights", "expected"),
    [
        ([0, 1, 2, 3], [3, 3, 1, 1], [1, 1, 1, 1]),
        ([0, 1, 2, 3], [20, 10, 1, 1], [1, 1, 1, 1]),
        ([0, 1, 2, 3], [8200, 350, 9100, 1200], [1, 1, 1, 1]),
        ([0, 1, 2, 3], [2, 3, 4, 2], [2, 3, 4, 2]),
        ([0, 1, 0, 1], [8201, 350, 17, 120], [8201, 350, 17, 120]),
        ([0, 0, 0, 0], [8201, 350, 17, 120], [1, 1, 1, 1]),
    ],
    ids=["by class", "by stratum", "amounts", "small counts", "aggregated", "repeated rows"],
)
def test_weights_are_counts_only_if_small_or_aggregated(patterns, weights, expected, scale):
    actual = interpret_weights(np.c_[patterns], np.array([0, 0, 1, 1]), np.multiply(weights, scale))
    assert actual.frequencies.tolist() == expected
    assert actual.totals == pytest.approx(np.divide(weights, sum(weights)) * sum(expected))


@given(st.integers(0, 10**6))
def test_resamples_preserve_the_class_fractions(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=500)
    weights = rng.lognormal(size=500) * rng.choice([1, 5, 50], 3)[labels]
    row_weights = RowWeights.from_totals(weights, np.ones(500, int))
    for frequencies in row_weights.draw_resamples(rng.permutation(500), labels, min_size=30):
        expected = np.bincount(labels, weights) / weights.sum() * frequencies.sum()
        assert frequencies.sum() >= 30
        assert np.bincount(labels, frequencies) == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("weight_type", ["by class", "amounts", "counts"])
def test_model_depends_on_neither_the_weight_scale_nor_the_row_order(
    create_classifier, weight_type
):
    rng, (X, y, _) = np.random.default_rng(0), draw_loans(0, 800)
    weights = {
        "by class": np.where(y, 1, 7.0),
        "amounts": rng.lognormal(8, 1, len(y)),
        "counts": rng.integers(0, 4, len(y)),
    }[weight_type]
    expected = create_classifier().fit(X, y, weights).predict_proba(X[:100] + 0.1)
    for scale in 1000, 1 / 3000:
        order = rng.permutation(len(y))
        model = create_classifier().fit(X[order], y[order], weights[order] * scale)
        np.testing.assert_allclose(model.predict_proba(X[:100] + 0.1), expected, atol=1e-6)


def test_equal_weights_and_rows_of_weight_zero_have_no_effect(create_classifier):
    X, y, _ = draw_loans(0, 900)
    expected = create_classifier().fit(X[:600], y[:600]).predict_proba(X[600:])
    model = create_classifier().fit(X, y, 250.0 * (np.arange(900) < 600))
    np.testing.assert_allclose(model.predict_proba(X[600:]), expected, atol=1e-9)


def test_probabilities_are_calibrated_after_undersampling(create_classifier):
    X, y, _ = draw_loans(0, 20_000)
    is_kept = (y == 1) | (np.arange(len(y)) % 20 == 0)
    model = create_classifier().fit(X[is_kept], y[is_kept], np.where(y[is_kept], 1, 20))
    queries, _, expected = draw_loans(1, 1500)
    actual = model.predict_proba(queries)[:, 1]
    assert actual.mean() == pytest.approx(expected.mean(), rel=0.3)
    assert np.corrcoef(actual, expected)[0, 1] > 0.4


def test_aggregated_table_predicts_its_event_rates(create_classifier):
    cells = np.indices((3, 4)).reshape(2, -1).T
    rates = 1 / (1 + np.exp(3 - cells @ [1, 0.5]))
    counts = (np.r_[rates, 1 - rates] * 5000).round()
    model = create_classifier().fit(np.vstack([cells, cells]), np.repeat([1, 0], 12), counts)
    assert model.predict_proba(cells)[:, 1] == pytest.approx(rates, abs=0.02)
