import numpy as np
import pytest

from finmr.linear import svm
from finmr.linear.hinge import solve_hinge
from tests.hinge_objective import compute_hinge_objective


@pytest.mark.parametrize("chunk_count", [2, 7])
def test_single_class_chunks_reach_the_optimum_with_bounded_summaries(
    make_problem, iterate_rounds, chunk_count, monkeypatch
):
    monkeypatch.setattr(svm, "MAX_SUPPORT_VECTORS", 600)
    rows, solver = make_problem(5, row_count=20_000), svm.SvmSolver((1.0, 1.0))
    vectors = rows.inputs * rows.signs
    _, optimum = solve_hinge(vectors, rows.weights)
    initial_state = solver.initialize_state(rows.slice_rows(slice(500)))
    order = np.argsort(rows.is_event)
    for total, state in iterate_rounds(solver, initial_state, rows, order, chunk_count):
        assert len(total.support_vectors.costs) <= 600
        assert state.lower_bound <= optimum * (1 + 1e-7)
    actual = compute_hinge_objective(state.theta, vectors, rows.weights)
    assert actual == pytest.approx(optimum, rel=1e-3)
