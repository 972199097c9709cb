from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from finmr.estimators.jungle.search import N_LOG_N, search_level

PARENT_COUNT, CANDIDATE_COUNT = 6, 5

given_random_levels = given(
    seed=st.integers(0, 10_000),
    class_count=st.integers(2, 4),
    width=st.integers(2, 2 * PARENT_COUNT),
    max_count=st.sampled_from([6, 200, 1_000_000]),
)


def append_totals(counts):
    return np.column_stack([counts, counts.sum(axis=1)])


def make_level(seed, class_count, max_count):
    """Return class counts of random parents and their candidate splits. Parent 0 has none."""
    rng = np.random.default_rng(seed)
    parents = rng.integers(2, max_count, (PARENT_COUNT, class_count))
    candidates = rng.integers(1, np.repeat(parents[1:], CANDIDATE_COUNT, axis=0))
    return parents, candidates, np.append(0, CANDIDATE_COUNT * np.arange(PARENT_COUNT))


def run_search(level, width, step_count):
    parents, candidates, offsets = level
    candidates = np.ascontiguousarray(append_totals(candidates).T, np.int32)
    return search_level(append_totals(parents), candidates, offsets, width, step_count, N_LOG_N)


def compute_children(level, selected, pointers):
    parents, candidates, _ = level
    children = np.zeros((2 * PARENT_COUNT, parents.shape[1]), np.int64)
    for parent, candidate in enumerate(selected):
        left = candidates[candidate] if candidate >= 0 else parents[parent]
        children[pointers[2 * parent]] += left
        children[pointers[2 * parent + 1]] += parents[parent] - left
    return children


def compute_objective(level, selected, pointers):
    children = compute_children(level, selected, pointers)
    children = children[children.any(axis=1)]
    return children.sum(axis=1) @ entropy(children, axis=1)


def compute_objective_after(level, width, step_count):
    selected, _, pointers, _ = run_search(level, width, step_count)
    return compute_objective(level, selected, pointers)


@given_random_levels
def test_objective_never_increases(seed, class_count, width, max_count):
    level = make_level(seed, class_count, max_count)
    objectives = [
        compute_objective_after(level, width, step_count)
        for step_count in range(2 * PARENT_COUNT + 2)
    ]
    assert all(after <= before + 1e-6 for before, after in pairwise(objectives))


def test_search_decreases_objective():
    level = make_level(0, 3, 200)
    assert compute_objective_after(level, 3, 100) < compute_objective_after(level, 3, 0) - 1


@given_random_levels
def test_children_match_selected_splits_and_pointers(seed, class_count, width, max_count):
    level = make_level(seed, class_count, max_count)
    selected, _, pointers, children = run_search(level, width, 100)
    expected = append_totals(compute_children(level, selected, pointers))
    np.testing.assert_array_equal(children, expected[: len(children)])
    assert children.any(axis=1).sum() <= width


@pytest.mark.parametrize("seed", range(6))
def test_converged_search_is_a_local_optimum(seed):
    level, width = make_level(seed, 2 + seed % 2, 200), 4
    selected, _, pointers, _ = run_search(level, width, 10_000)
    optimum = compute_objective(level, selected, pointers) - 1e-6
    for candidate in range(len(level[1])):
        other = selected.copy()
        other[1 + candidate // CANDIDATE_COUNT] = candidate
        assert compute_objective(level, other, pointers) >= optimum
    for branch, child in np.ndindex(2 * PARENT_COUNT, width):
        other = pointers.copy()
        other[branch] = child
        assert compute_objective(level, selected, other) >= optimum
