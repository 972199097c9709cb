"""Score rows by passing sets of rows through the DAGs, with one bit for each row.

A split intersects its set with the set of rows that pass its test, and adds the two parts to its
children's sets. One SIMD instruction thus moves 256 rows, which is several times faster than
following each row's path as long as a level has fewer than about 250 nodes.
"""

from typing import NamedTuple

import numpy as np

from finmr.estimators.jit import compile_kernel
from finmr.estimators.jungle.binning import encode_values
from finmr.estimators.jungle.graph import FINE_BIN_COUNT, MAX_FLOAT, JungleGraph
from finmr.support.threads import map_in_threads

_WORD_BITS = 32
_BLOCK_ROWS = 8192


class JungleScorer(NamedTuple):
    """A `JungleGraph` in the form that the kernel reads.

    Each feature has consecutive test sets: its missing rows, then for each code the rows with at
    least that code, then an empty set. The nodes' sets share a ring buffer of `buffer_size` slots.
    """

    edges: np.ndarray  # (features, 256): the graph's thresholds, as `encode_values` takes them
    test_offsets: np.ndarray  # (features + 1,) the index of each feature's first test set
    # (splits, 5): two test sets whose union goes right, then the slots of the node and its children
    splits: np.ndarray
    split_offsets: (
        np.ndarray
    )  # (dags + 1,) a DAG's root has slot 0, and its leaves follow its splits
    leaves: np.ndarray  # (leaves, classes)
    leaf_offsets: np.ndarray  # (dags + 1,)
    buffer_size: int

    @staticmethod
    def from_graph(graph: JungleGraph, feature_count: int) -> JungleScorer:
        features, is_missing_right = np.divmod(graph.tests.astype(np.intp), 2)
        edges = np.full((feature_count, FINE_BIN_COUNT + 1), MAX_FLOAT)
        edges[:, 0] = -np.inf
        test_counts, last_left_codes = np.full(feature_count, 3), np.zeros(len(features), np.intp)
        for feature in np.unique(features):
            is_tested = features == feature
            thresholds = graph.thresholds[is_tested]
            inner = np.unique(thresholds[(thresholds > -np.inf) & (thresholds < MAX_FLOAT)])
            edges[feature, 1 : len(inner) + 1] = inner
            test_counts[feature] += len(inner)
            last_left_codes[is_tested] = np.searchsorted(edges[feature], thresholds)
        test_offsets = np.r_[0, test_counts.cumsum()]

        dag_indices, split_count = graph.locate_nodes()[0], len(graph.tests)
        order = np.argsort(dag_indices, kind="stable")
        positions = np.empty(len(order), np.intp)
        positions[order] = np.arange(len(order))
        positions -= positions[graph.roots][dag_indices]
        split_counts, leaf_counts = (
            np.bincount(indices, minlength=len(graph.roots))
            for indices in np.split(dag_indices, [split_count])
        )
        node_positions = np.column_stack([positions[:split_count], positions[graph.children]])
        buffer_size = int(max(np.ptp(node_positions, axis=1).max(initial=0) + 1, *leaf_counts))
        splits = np.column_stack(
            [
                test_offsets[features] + last_left_codes + 1,
                np.where(is_missing_right, test_offsets[features], test_offsets[features + 1] - 1),
                node_positions % buffer_size,
            ]
        )
        # The kernel's loop is vectorized only if its three slots differ, so a node with one child
        # sends an empty set to a spare slot.
        has_one_child = splits[:, 3] == splits[:, 4]
        splits[has_one_child, :2], splits[has_one_child, 4] = test_offsets[1] - 1, buffer_size
        return JungleScorer(
            edges,
            test_offsets,
            splits[order[order < split_count]].astype(np.uint32),
            np.r_[0, split_counts.cumsum()],
            graph.leaves[order[order >= split_count] - split_count],
            np.r_[0, leaf_counts.cumsum()],
            buffer_size,
        )

    def compute_probabilities(self, X: np.ndarray, thread_count: int) -> np.ndarray:
        """The class probabilities of each row's leaves, averaged over the DAGs.

        `X` holds floats, or uint8 codes that `encode_values` returned for `edges`.
        """

        def sum_probabilities(rows: np.ndarray) -> np.ndarray:
            codes = rows if rows.dtype == np.uint8 else encode_values(rows, self.edges)
            sums = np.zeros((self.leaves.shape[1], len(rows)))
            word_count = -(-len(rows) // _WORD_BITS)
            _add_leaf_probabilities(
                np.ascontiguousarray(codes),
                *self[1:-1],
                np.empty((self.test_offsets[-1], word_count), np.uint32),
                np.zeros((self.buffer_size + 1, word_count), np.uint32),
                np.empty((_WORD_BITS + 1, word_count), np.uint32),
                sums,
            )
            return sums

        tasks = [X[start : start + _BLOCK_ROWS] for start in range(0, len(X), _BLOCK_ROWS)]
        sums = map_in_threads(sum_probabilities, tasks, min(thread_count, len(tasks)))
        return np.concatenate(list(sums), axis=1).T / (len(self.split_offsets) - 1)


@compile_kernel
def _add_leaf_probabilities(
    codes: np.ndarray,
    test_offsets: np.ndarray,
    splits: np.ndarray,
    split_offsets: np.ndarray,
    leaves: np.ndarray,
    leaf_offsets: np.ndarray,
    test_sets: np.ndarray,
    node_sets: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Row `bit * word_count + word` is that bit of that word in each set.

    `node_sets` is zero before and after the call. `sums` is (classes, rows).
    """
    buffer_size, word_count = len(node_sets) - 1, node_sets.shape[1]
    # Rows 0 to 31 of `scratch` receive the rows' leaf indices, and the last holds a union.
    union = _WORD_BITS
    for test in range(len(test_sets)):
        for word in range(word_count):
            test_sets[test, word] = 0
    for feature in range(codes.shape[1]):
        first_test, end_test = test_offsets[feature], test_offsets[feature + 1]
        for bit in range(_WORD_BITS):
            first_row = bit * word_count
            for word in range(min(word_count, len(codes) - first_row)):
                code = codes[np.uint64(first_row + word), feature]
                test_sets[np.uint64(first_test + code), word] |= 1 << bit
        for test in range(end_test - 3, first_test, -1):
            for word in range(word_count):
                test_sets[test, word] |= test_sets[test + 1, word]

    for dag in range(len(split_offsets) - 1):
        for word in range(word_count):
            node_sets[0, word] = 0xFFFFFFFF
        first_split, end_split = split_offsets[dag], split_offsets[dag + 1]
        for split in range(first_split, end_split):
            above, missing, node = splits[split, 0], splits[split, 1], splits[split, 2]
            left, right = splits[split, 3], splits[split, 4]
            for word in range(word_count):
                rows = node_sets[node, word]
                passing = rows & (test_sets[above, word] | test_sets[missing, word])
                node_sets[node, word] = 0
                node_sets[left, word] |= rows ^ passing
                node_sets[right, word] |= passing

        # Assemble each row's leaf index from the unions of the leaves that have each digit.
        first_leaf, leaf_count = leaf_offsets[dag], leaf_offsets[dag + 1] - leaf_offsets[dag]
        for bit in range(_WORD_BITS):
            for word in range(word_count):
                scratch[bit, word] = 0
        digit = 1
        while digit < leaf_count:
            for word in range(word_count):
                scratch[union, word] = 0
            for leaf in range(leaf_count):
                if leaf & digit:
                    slot = (end_split - first_split + leaf) % buffer_size
                    for word in range(word_count):
                        scratch[union, word] |= node_sets[slot, word]
            for bit in range(_WORD_BITS):
                mask, value = np.uint32(1 << bit), np.uint32(digit)
                for word in range(word_count):
                    is_set = np.uint32(scratch[union, word] & mask) != np.uint32(0)
                    scratch[bit, word] |= value if is_set else np.uint32(0)
            digit *= 2
        for slot in range(buffer_size):
            for word in range(word_count):
                node_sets[slot, word] = 0
        for label in range(len(sums)):
            for bit in range(_WORD_BITS):
                first_row = bit * word_count
                for word in range(min(word_count, len(codes) - first_row)):
                    sums[label, np.uint64(first_row + word)] += leaves[
                        np.uint64(first_leaf + scratch[bit, word]), label
                    ]
