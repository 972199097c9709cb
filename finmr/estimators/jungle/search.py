"""LSearch (Shotton et al., 2013): the splits and child pointers of one level of a decision DAG.

The objective is the sum over children of n x entropy. The search reads only count vectors: an
integer weight for each class, followed by their sum. Integers make moving a branch between children
exact, and n log n a table look-up.

The functions share these arrays:

- `candidates[:, offsets[p]:offsets[p + 1]]`: what each candidate split of parent p sends left.
- `selected[p]`: the index of parent p's current candidate, or -1 if it has none.
- `branches[2 * p]` and `branches[2 * p + 1]`: what that candidate sends left and right.
- `pointers[b]`: the child that branch b leads to.
- `children[c]`: the sum of the branches that lead to child c.
"""

import math

import numpy as np

from finmr.estimators.jit import compile_inner_or_interpret, compile_inner_without_allocation

N_LOG_N = np.arange(1 << 17) * np.log(np.maximum(np.arange(1 << 17), 1))
# A move must gain more than the rounding error, or the search could cycle between equal states.
MIN_GAIN = 1e-7


@compile_inner_without_allocation
def compute_n_log_n(n: int, n_log_n_table: np.ndarray) -> float:
    # An unsigned index, here and in the other hot loops, skips numba's negative-index check.
    return n_log_n_table[np.uint64(n)] if n < len(n_log_n_table) else n * math.log(n)


@compile_inner_without_allocation
def compute_impurity(counts: np.ndarray, row: int, n_log_n_table: np.ndarray) -> float:
    """Return n x entropy of the count vector `counts[row]`."""
    class_count = counts.shape[1] - 1
    total = compute_n_log_n(counts[row, class_count], n_log_n_table)
    for column in range(class_count):
        total -= compute_n_log_n(counts[row, column], n_log_n_table)
    return total


@compile_inner_without_allocation
def _add_branch(
    children: np.ndarray, child: int, branches: np.ndarray, branch: int, sign: int
) -> None:
    for column in range(children.shape[1]):
        children[child, column] += sign * branches[branch, column]


@compile_inner_without_allocation
def _improve_split(
    parent: int,
    candidates: np.ndarray,
    offsets: np.ndarray,
    selected: np.ndarray,
    branches: np.ndarray,
    pointers: np.ndarray,
    children: np.ndarray,
    costs: np.ndarray,
    n_log_n_table: np.ndarray,
) -> bool:
    """Select the best candidate with the other parents fixed. Return whether it changed."""
    left, right = 2 * parent, 2 * parent + 1
    start, candidate_count = offsets[parent], offsets[parent + 1] - offsets[parent]
    if candidate_count == 0 or pointers[left] == pointers[right]:
        return False
    class_count = children.shape[1] - 1
    for i in range(candidate_count):
        costs[i] = 0.0
    for column in range(class_count + 1):
        sign = 1.0 if column == class_count else -1.0
        left_base = children[pointers[left], column] - branches[left, column]
        right_base = children[pointers[right], column] + branches[left, column]
        for i in range(candidate_count):
            left_count = np.int64(candidates[column, np.uint64(start + i)])
            costs[i] += sign * (
                compute_n_log_n(left_base + left_count, n_log_n_table)
                + compute_n_log_n(right_base - left_count, n_log_n_table)
            )
    best, min_cost = -1, costs[selected[parent] - start] - MIN_GAIN
    for i in range(candidate_count):
        if costs[i] < min_cost:
            best, min_cost = start + i, costs[i]
    if best < 0:
        return False
    selected[parent] = best
    for column in range(class_count + 1):
        delta = candidates[column, best] - branches[left, column]
        branches[left, column] += delta
        branches[right, column] -= delta
        children[pointers[left], column] += delta
        children[pointers[right], column] -= delta
    return True


@compile_inner_without_allocation
def _improve_pointer(
    branch: int,
    branches: np.ndarray,
    pointers: np.ndarray,
    children: np.ndarray,
    costs: np.ndarray,
    n_log_n_table: np.ndarray,
) -> bool:
    """Point `branch` at the child whose impurity it raises least. Return whether it changed."""
    class_count = children.shape[1] - 1
    if branches[branch, class_count] == 0:
        return False
    previous = pointers[branch]
    _add_branch(children, previous, branches, branch, -1)
    for child in range(len(children)):
        costs[child] = 0.0
    for column in range(class_count + 1):
        sign, added = 1.0 if column == class_count else -1.0, branches[branch, column]
        if added:
            for child in range(len(children)):
                current = children[child, column]
                costs[child] += sign * (
                    compute_n_log_n(current + added, n_log_n_table)
                    - compute_n_log_n(current, n_log_n_table)
                )
    best, min_cost = previous, costs[previous] - MIN_GAIN
    for child in range(len(children)):
        if costs[child] < min_cost:
            best, min_cost = child, costs[child]
    pointers[branch] = best
    _add_branch(children, best, branches, branch, 1)
    return best != previous


@compile_inner_without_allocation
def _initialize_pointers(
    branches: np.ndarray, pointers: np.ndarray, width: int, keys: np.ndarray
) -> None:
    """Assign branches with similar class fractions to the same child."""
    class_count = branches.shape[1] - 1
    branch_count = 0
    for branch in range(len(branches)):
        keys[branch] = np.inf
        if branches[branch, class_count]:
            branch_count += 1
            majority = 0
            for label in range(class_count):
                if branches[branch, label] > branches[branch, majority]:
                    majority = label
            purity = branches[branch, majority] / branches[branch, class_count]
            # Alternate the direction, so that adjacent classes meet at their mixed branches.
            keys[branch] = majority + (purity if majority % 2 else 1.0 - purity)
    for branch in range(len(branches)):
        rank = 0
        for other in range(branch):
            rank += keys[other] <= keys[branch]
        for other in range(branch + 1, len(branches)):
            rank += keys[other] < keys[branch]
        pointers[branch] = min(rank * width // branch_count, width - 1)


@compile_inner_or_interpret
def search_level(
    parents: np.ndarray,
    candidates: np.ndarray,
    offsets: np.ndarray,
    max_width: int,
    step_count: int,
    n_log_n_table: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Optimize one level. Return `selected`, `branches`, `pointers` and `children`.

    A parent without candidates sends all its rows left. Some children may be empty.
    """
    parent_count, column_count = parents.shape
    selected = np.empty(parent_count, np.int64)
    pointers = np.empty(2 * parent_count, np.int64)
    branches = np.empty((2 * parent_count, column_count), np.int64)
    children = np.empty((2 * parent_count, column_count), np.int64)
    branch_count, max_candidate_count = parent_count, 0
    for parent in range(parent_count):
        candidate_count = offsets[parent + 1] - offsets[parent]
        branch_count += candidate_count > 0
        max_candidate_count = max(max_candidate_count, candidate_count)
        selected[parent] = offsets[parent] if candidate_count else -1
        left, right = 2 * parent, 2 * parent + 1
        pointers[left], pointers[right] = left, right
        for column in range(column_count):
            left_count = (
                candidates[column, offsets[parent]] if candidate_count else parents[parent, column]
            )
            branches[left, column] = children[left, column] = left_count
            branches[right, column] = children[right, column] = parents[parent, column] - left_count
    costs = np.empty(max(max_candidate_count, 2 * parent_count), np.float64)

    # If every branch can have its own child, a decision tree's splits are optimal.
    for parent in range(parent_count):
        _improve_split(
            parent,
            candidates,
            offsets,
            selected,
            branches,
            pointers,
            children,
            costs,
            n_log_n_table,
        )
    if branch_count <= max_width:
        return selected, branches, pointers, children

    _initialize_pointers(branches, pointers, max_width, costs)
    children = children[:max_width]
    for child in range(max_width):
        for column in range(column_count):
            children[child, column] = 0
    for branch in range(2 * parent_count):
        _add_branch(children, pointers[branch], branches, branch, 1)

    unchanged_count = 0
    for step in range(step_count):
        parent = step % parent_count
        changed = _improve_split(
            parent,
            candidates,
            offsets,
            selected,
            branches,
            pointers,
            children,
            costs,
            n_log_n_table,
        )
        for branch in range(2 * parent, 2 * parent + 2):
            changed |= _improve_pointer(branch, branches, pointers, children, costs, n_log_n_table)
        unchanged_count = 0 if changed else unchanged_count + 1
        if unchanged_count == parent_count:
            break
    return selected, branches, pointers, children
