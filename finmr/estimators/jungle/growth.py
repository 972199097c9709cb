"""Grow one decision DAG, a level at a time, from binned rows."""

import numpy as np

from finmr.estimators.jit import compile_inner_without_allocation, compile_kernel
from finmr.estimators.jungle.binning import COARSE_BIN_COUNT
from finmr.estimators.jungle.search import compute_impurity, search_level

_CODE_COUNT = COARSE_BIN_COUNT + 1
_MODULUS = 2**31 - 1


@compile_inner_without_allocation
def _draw_features(
    features: np.ndarray, pool: np.ndarray, is_drawn: np.ndarray, random_state: int
) -> int:
    """Draw distinct features from `pool` for each parent. Return the new `random_state`.

    Lehmer's generator fits in 64 signed bits, so compiled and interpreted code agree.
    """
    for parent in range(len(features)):
        slot = 0
        while slot < features.shape[1]:
            random_state = random_state * 48271 % _MODULUS
            feature = pool[random_state * len(pool) >> 31]
            if not is_drawn[feature]:
                is_drawn[feature] = True
                features[parent, slot] = feature
                slot += 1
        for slot in range(features.shape[1]):
            is_drawn[features[parent, slot]] = False
    return random_state


@compile_inner_without_allocation
def _accumulate_histograms(
    coarse_codes: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    row_nodes: np.ndarray,
    features: np.ndarray,
    histograms: np.ndarray,
) -> None:
    for row in range(len(coarse_codes)):
        parent, label, weight = row_nodes[row], labels[row], weights[row]
        for slot in range(features.shape[1]):
            histograms[parent, label, slot, coarse_codes[row, features[parent, slot]]] += weight


@compile_inner_without_allocation
def _list_candidates(
    histograms: np.ndarray,
    parents: np.ndarray,
    min_leaf_weight: int,
    candidates: np.ndarray,
    rules: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Fill `candidates`, `rules` and `offsets` with each parent's distinct, valid splits.

    A rule is `(slot * _CODE_COUNT + last left code) * 2 + missing_right`, where `slot` indexes the
    features drawn for the parent.
    """
    total_column, features_per_node = histograms.shape[1] - 1, histograms.shape[2]
    candidate_count = 0
    for parent in range(len(parents)):
        offsets[parent] = candidate_count
        parent_weight, is_pure = parents[parent, total_column], False
        for column in range(total_column):
            is_pure |= parents[parent, column] == parent_weight
        if is_pure or parent_weight < 2 * min_leaf_weight:
            continue
        for slot in range(features_per_node):
            for column in range(total_column):
                for code in range(_CODE_COUNT):
                    bin_weight = histograms[parent, column, slot, code]
                    histograms[parent, total_column, slot, code] += bin_weight
            has_missing = histograms[parent, total_column, slot, 0] > 0
            for missing_right in range(2 if has_missing else 1):
                start, left_count = candidate_count, 0
                for code in range(missing_right, _CODE_COUNT):
                    bin_weight = histograms[parent, total_column, slot, code]
                    left_count += bin_weight
                    # Without missing values in training, they follow the larger branch.
                    side = missing_right if has_missing else int(2 * left_count < parent_weight)
                    rules[np.uint64(candidate_count)] = (slot * _CODE_COUNT + code) * 2 + side
                    candidates[total_column, np.uint64(candidate_count)] = left_count
                    candidate_count += int(
                        (bin_weight > 0)
                        & (left_count >= min_leaf_weight)
                        & (parent_weight - left_count >= min_leaf_weight)
                    )
                for column in range(total_column):
                    entry, left_count = start, 0
                    for code in range(missing_right, _CODE_COUNT):
                        if entry == candidate_count:
                            break
                        left_count += histograms[parent, column, slot, code]
                        candidates[column, np.uint64(entry)] = left_count
                        entry += int(rules[np.uint64(entry)] >> 1 == slot * _CODE_COUNT + code)
    offsets[len(parents)] = candidate_count


@compile_kernel
def grow_dag(
    codes: np.ndarray,
    coarse_map: np.ndarray,
    row_indices: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    root_counts: np.ndarray,
    pool: np.ndarray,
    features_per_node: int,
    level_widths: np.ndarray,
    step_count: int,
    min_leaf_weight: int,
    smoothing: float,
    random_state: int,
    n_log_n_table: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]:
    """Grow a DAG on `codes[row_indices]`. The `search` module describes the count vectors.

    `root_counts` is the count vector of all those rows, and `level_widths` the maximum width of
    each level, including the root's. Returns the splits, each feature's gain, each row's leaf, each
    leaf's prior class probabilities, and the depth. A split is (feature, last code that goes left,
    whether missing values go right, left child, right child). Nodes are indexed level by level, so
    the leaves follow the splits.
    """
    column_count = root_counts.shape[1]
    class_count = column_count - 1
    coarse_codes = np.empty((len(row_indices), codes.shape[1]), np.uint8)
    row_nodes = np.zeros(len(row_indices), np.uint32)
    for row in range(len(row_indices)):
        source = row_indices[row]
        for feature in range(codes.shape[1]):
            coarse_codes[row, feature] = coarse_map[feature, codes[source, feature]]

    max_node_count = max_width = 0
    for width in level_widths:
        max_node_count += width
        max_width = max(max_width, width)
    splits = np.empty((max_node_count, 5), np.int64)
    gains = np.zeros(codes.shape[1], np.float64)
    is_drawn = np.zeros(codes.shape[1], np.uint32)
    candidates = np.empty((column_count, max_width * features_per_node * 2 * _CODE_COUNT), np.int32)
    rules = np.empty(candidates.shape[1], np.int64)
    offsets = np.empty(max_width + 1, np.int64)
    routes = np.empty((max_width, _CODE_COUNT), np.uint32)
    split_features = np.zeros(max_width, np.uint32)
    priors = np.empty((1, class_count), np.float64)
    for column in range(class_count):
        priors[0, column] = root_counts[0, column] / root_counts[0, class_count]

    parents, split_count, depth = root_counts, 0, 0
    for level in range(1, len(level_widths)):
        parent_count = len(parents)
        features = np.empty((parent_count, features_per_node), np.uint32)
        random_state = _draw_features(features, pool, is_drawn, random_state)
        histograms = np.zeros(
            (parent_count, column_count, features_per_node, _CODE_COUNT), np.int32
        )
        _accumulate_histograms(coarse_codes, labels, weights, row_nodes, features, histograms)
        _list_candidates(histograms, parents, min_leaf_weight, candidates, rules, offsets)
        if offsets[parent_count] == 0:
            continue  # The next draw of features may still find a split.
        selected, branches, pointers, children = search_level(
            parents, candidates, offsets, level_widths[level], step_count, n_log_n_table
        )

        # Remove the empty children.
        child_indices, child_count = np.empty(len(children), np.int64), 0
        for child in range(len(children)):
            child_indices[child] = child_count
            for column in range(column_count):
                children[child_count, column] = children[child, column]
            child_count += children[child, class_count] > 0

        # Record the splits. A child's prior is the mean of its parents' smoothed probabilities.
        child_priors = np.empty((child_count, class_count), np.float64)
        for child in range(child_count):
            for column in range(class_count):
                child_priors[child, column] = 0.0
        for parent in range(parent_count):
            left = right = child_indices[pointers[2 * parent]]
            feature = last_left_code = missing_right = 0
            if selected[parent] >= 0:
                rule = rules[selected[parent]]
                feature = features[parent, rule // 2 // _CODE_COUNT]
                last_left_code, missing_right = rule // 2 % _CODE_COUNT, rule % 2
                right = child_indices[pointers[2 * parent + 1]]
            if left != right:
                gains[feature] += (
                    compute_impurity(parents, parent, n_log_n_table)
                    - compute_impurity(branches, 2 * parent, n_log_n_table)
                    - compute_impurity(branches, 2 * parent + 1, n_log_n_table)
                )
            split = splits[split_count + parent]
            split[0], split[1], split[2] = feature, last_left_code, missing_right
            first_child = split_count + parent_count
            split[3], split[4] = first_child + left, first_child + right
            split_features[parent] = feature
            for code in range(_CODE_COUNT):
                routes[parent, code] = right if code > last_left_code else left
            routes[parent, 0] = right if missing_right else left
            for column in range(class_count):
                probability = parents[parent, column] + smoothing * priors[parent, column]
                probability /= parents[parent, class_count] + smoothing
                child_priors[left, column] += probability * branches[2 * parent, class_count]
                child_priors[right, column] += probability * branches[2 * parent + 1, class_count]
        for child in range(child_count):
            for column in range(class_count):
                child_priors[child, column] /= children[child, class_count]

        for row in range(len(coarse_codes)):
            node = row_nodes[row]
            row_nodes[row] = routes[node, coarse_codes[row, split_features[node]]]
        parents, priors = children[:child_count], child_priors
        split_count += parent_count
        depth += 1
    return splits[:split_count], gains, row_nodes, priors, depth
