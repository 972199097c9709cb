import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import SVC

from finmr.linear.cascade import CascadeSolver
from tests.hinge_objective import compute_hinge_objective

SOLVER = CascadeSolver((0.1, 0.15))


def fit_libsvm(rows):
    oracle = SVC(kernel="linear", tol=1e-5, class_weight=dict(enumerate(SOLVER.class_costs)))
    return oracle.fit(rows.inputs[1:].T, rows.is_event, rows.weights)


def test_first_mapper_emits_the_weights_and_support_vectors_of_its_chunk(make_problem):
    rows = make_problem(0)
    local, oracle = SOLVER.summarize_chunk(SOLVER.initialize_state(rows), rows), fit_libsvm(rows)
    assert local.theta_sum == pytest.approx(np.r_[oracle.intercept_, oracle.coef_[0]], abs=1e-3)
    expected = (rows.inputs * rows.signs)[1, oracle.support_]
    assert np.sort(local.support_vectors.vectors[1]) == pytest.approx(np.sort(expected))


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(1, 5), st.booleans(), st.sampled_from([0, 8]))
def test_rounds_reach_the_optimum_of_libsvm_for_any_chunks(
    make_problem, iterate_rounds, seed, chunk_count, is_sorted_by_class, decimals
):
    """With `decimals=0`, equal vectors occur in several chunks."""
    rows = make_problem(seed, 200, decimals=decimals)
    order = np.argsort(rows.is_event) if is_sorted_by_class else np.arange(len(rows))
    *_, (_, state) = iterate_rounds(SOLVER, SOLVER.initialize_state(rows), rows, order, chunk_count)
    oracle, costs = fit_libsvm(rows), np.where(rows.is_event, 0.15, 0.1) * rows.weights
    actual, expected = (
        compute_hinge_objective(theta, rows.inputs * rows.signs, costs)
        for theta in (state.theta, np.r_[oracle.intercept_, oracle.coef_[0]])
    )
    assert actual == pytest.approx(expected, rel=1e-4)
    assert state.objective == pytest.approx(actual)
