"""The labelled rows on which the rules may decide."""

from dataclasses import dataclass

import numpy as np

from finmr.encoding.screening.candidate import Candidate


@dataclass(frozen=True)
class TrainingRows:
    """Attributes
    ----------
    indices : the rows' indices in each candidate's column.
    weights : the number of independent observations that each row stands for.
    """

    indices: np.ndarray
    is_event: np.ndarray
    weights: np.ndarray

    def get_numbers(self, candidate: Candidate) -> np.ndarray:
        return candidate.column.numbers[self.indices]

    def count_classes(self, codes: np.ndarray, code_count: int) -> np.ndarray:
        """The weights of non-events and events by code, as (2, `code_count`)."""
        cells = codes + code_count * self.is_event
        return np.bincount(cells, self.weights, 2 * code_count).reshape(2, code_count)

    def count_values(self, candidate: Candidate) -> np.ndarray:
        """`count_classes` of the candidate's codes."""
        return self.count_classes(candidate.codes[self.indices], candidate.distinct_count + 1)


def compute_separation(counts: np.ndarray) -> float:
    """The AUC of the codes of (2, codes) `counts`, in the direction in which it is at least 0.5."""
    pair_count = counts[0].sum() * counts[1].sum()
    if not pair_count:
        return 0.5
    auc = float(counts[1] @ (np.cumsum(counts[0]) - counts[0] / 2) / pair_count)
    return max(auc, 1 - auc)
