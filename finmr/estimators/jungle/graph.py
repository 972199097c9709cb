"""A fitted jungle's nodes as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# A feature has fewer distinct thresholds than this, so that its code fits in one byte.
FINE_BIN_COUNT = 255
MAX_FLOAT = float(np.finfo(np.float64).max)


@dataclass(frozen=True)
class JungleGraph:
    """One or more DAGs. Split nodes have the lowest indices, and leaves follow.

    Every path from `roots[i]` reaches a leaf after exactly `depths[i]` splits.
    """

    roots: np.ndarray
    depths: np.ndarray
    tests: np.ndarray
    """For each split node: `2 * feature`, plus 1 if missing values go right."""
    thresholds: np.ndarray
    """Greater values go right."""
    children: np.ndarray
    """(splits, 2): the left and the right node."""
    leaves: np.ndarray
    """(leaves, classes) of probabilities."""

    @classmethod
    def from_dags(cls, dags: Sequence[JungleGraph]) -> JungleGraph:
        split_offset, leaf_offset = 0, sum(len(dag.tests) for dag in dags)
        roots, children = [], []
        for dag in dags:
            node_indices = np.append(
                split_offset + np.arange(len(dag.tests)), leaf_offset + np.arange(len(dag.leaves))
            )
            roots.append(node_indices[dag.roots])
            children.append(node_indices[dag.children])
            split_offset, leaf_offset = split_offset + len(dag.tests), leaf_offset + len(dag.leaves)
        return cls(
            roots=np.concatenate(roots).astype(np.uint32),
            depths=np.concatenate([dag.depths for dag in dags]).astype(np.uint32),
            tests=np.concatenate([dag.tests for dag in dags]).astype(np.uint32),
            thresholds=np.concatenate([dag.thresholds for dag in dags]),
            children=np.concatenate(children).astype(np.uint32),
            leaves=np.concatenate([dag.leaves for dag in dags]),
        )

    def is_valid(self, feature_count: int) -> bool:
        """Whether every traversal stays in bounds. The kernel has no bounds checks."""
        split_count = self.tests.size
        index_arrays = (self.roots, self.depths, self.tests, self.children)
        if not (
            all(array.dtype == np.uint32 for array in index_arrays)
            and self.thresholds.dtype == self.leaves.dtype == np.float64
            and self.roots.shape == self.depths.shape == (max(self.roots.size, 1),)
            and self.tests.shape == self.thresholds.shape == (split_count,)
            and self.children.shape == (split_count, 2)
            and self.leaves.ndim == 2
            and (self.tests < 2 * feature_count).all()
            and (self.children > np.arange(split_count)[:, None]).all()
            and (self.thresholds <= MAX_FLOAT).all()
            and (self.leaves >= 0).all()
            and np.allclose(self.leaves.sum(axis=1), 1)
        ):
            return False
        is_inner = (self.thresholds > -np.inf) & (self.thresholds < MAX_FLOAT)
        edges = np.unique((self.tests // 2)[is_inner] + 1j * self.thresholds[is_inner])
        if np.bincount(edges.real.astype(np.intp), minlength=1).max() >= FINE_BIN_COUNT:
            return False
        node_count = split_count + len(self.leaves)
        if max(self.roots.max(), self.children.max(initial=0)) >= node_count:
            return False
        # Each node belongs to one DAG and one level, and a DAG's last level holds its leaves.
        dag_indices, levels = self.locate_nodes()
        return bool(
            (dag_indices >= 0).all()
            and (dag_indices[self.roots] == np.arange(len(self.roots))).all()
            and (dag_indices[self.children] == dag_indices[:split_count, None]).all()
            and (levels[self.children] == levels[:split_count, None] + 1).all()
            and (levels[split_count:] == self.depths[dag_indices[split_count:]]).all()
        )

    def locate_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each node's DAG index and level, or -1 if no root leads to it."""
        dag_indices, levels = np.full((2, len(self.tests) + len(self.leaves)), -1)
        nodes, level = self.roots, 0
        dag_indices[nodes] = np.arange(len(nodes))
        while len(nodes):
            levels[nodes] = level
            parents = nodes[nodes < len(self.tests)]
            dag_indices[self.children[parents]] = dag_indices[parents, None]
            nodes, level = np.unique(self.children[parents]), level + 1
            nodes = nodes[levels[nodes] < 0]
        return dag_indices, levels
