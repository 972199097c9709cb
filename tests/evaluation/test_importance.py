import numpy as np
import pytest

from finmr.evaluation.importance import compute_permutation_importance


def test_permuting_a_feature_adds_twice_its_variance_to_the_squared_error():
    features = np.random.default_rng(0).normal(size=(3, 4000))
    coefficients = np.array([2, 1, 0])
    row_indices = np.arange(0, 4000, 2)

    def compute_squared_error(source_rows):
        residuals = np.take_along_axis(features, source_rows, 1) - features[:, row_indices]
        return np.mean((coefficients @ residuals) ** 2)

    result = compute_permutation_importance(compute_squared_error, row_indices, 3, repeat_count=4)
    assert result.baseline == 0
    assert result.permuted == pytest.approx(2 * coefficients**2, rel=0.1)


def test_donors_are_drawn_by_weight_from_the_whole_table():
    result = compute_permutation_importance(
        np.mean, np.zeros(2000, int), 1, donor_weights=np.array([1, 3, 0])
    )
    assert result.permuted == pytest.approx([0.75], abs=0.03)
