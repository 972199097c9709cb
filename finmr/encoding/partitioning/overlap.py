"""The keys, of rows or of groups, that occur both in the test rows and in the other rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from finmr.encoding.hashing import RowHasher, hash_cells
from finmr.encoding.partitioning.planning import MIN_FREQUENT_ROWS
from finmr.encoding.profiling.sample import TableSample
from finmr.support.errors import FinmrError

MAX_REMOVED_KEYS = 100_000
MAX_REMOVED_FRACTION = 0.5
_MAX_CHANCE_MATCH_RATE = 0.01
_MAX_REMOVED_CHANCE_RATE = 0.1
_MIN_CONFLICT_RATE = 0.005
_MIN_CONFLICT_COUNT = 5


@dataclass(frozen=True)
class KeyCounts:
    """`counts` is (4, keys): each key's development non-events and events, then its test ones."""

    keys: np.ndarray
    counts: np.ndarray

    @staticmethod
    def from_rows(keys: np.ndarray, is_test: np.ndarray, is_event: np.ndarray) -> KeyCounts:
        return KeyCounts(keys, 2 * is_test + is_event == np.arange(4)[:, None])

    @staticmethod
    def from_parts(parts: Sequence[KeyCounts]) -> KeyCounts:
        """The sum of `parts`, with sorted distinct keys."""
        keys, indices = np.unique(np.concatenate([p.keys for p in parts]), return_inverse=True)
        all_counts = np.concatenate([part.counts for part in parts], axis=1)
        counts = np.array([np.bincount(indices, row, len(keys)) for row in all_counts])
        return KeyCounts(keys, counts.astype(np.min_scalar_type(int(counts.max(initial=0)))))

    def split_buckets(self, bucket_count: int) -> list[KeyCounts]:
        """Equal ranges of the sorted keys."""
        bounds = np.arange(1, bucket_count, dtype=np.uint64) * np.uint64(
            (2**64 - 1) // bucket_count
        )
        starts = np.searchsorted(self.keys, bounds)
        return list(
            map(
                KeyCounts,
                np.split(self.keys, starts),
                np.split(self.counts, starts, 1),
                strict=True,
            )
        )


@dataclass(frozen=True)
class Overlap:
    """Statistics of a range of keys. Those of several ranges add up.

    A key is shared if both parts have it, and repeated if it is also too rare in the development
    rows to stand for many customers. `repeated_keys` may be truncated. A row conflicts if other
    development rows have its key, but none of them has its label.
    """

    key_count: int
    shared_key_count: int
    development_row_count: int
    unique_development_row_count: int
    test_row_count: int
    shared_test_row_count: int
    repeated_test_row_count: int
    repeated_key_count: int
    repeated_keys: list[int]
    conflicting_development_row_count: int
    conflicting_test_row_count: int

    @staticmethod
    def from_counts(counts: KeyCounts, max_listed_keys: int) -> Overlap:
        development_by_class, test_by_class = np.split(counts.counts, 2)
        development, test = development_by_class.sum(0), test_by_class.sum(0)
        is_shared = (development > 0) & (test > 0)
        is_repeated = is_shared & (development < MIN_FREQUENT_ROWS)
        return Overlap(
            key_count=len(counts.keys),
            shared_key_count=int(is_shared.sum()),
            development_row_count=int(development.sum()),
            unique_development_row_count=int((development == 1).sum()),
            test_row_count=int(test.sum()),
            shared_test_row_count=int(test[is_shared].sum()),
            repeated_test_row_count=int(test[is_repeated].sum()),
            repeated_key_count=int(is_repeated.sum()),
            repeated_keys=counts.keys[is_repeated][:max_listed_keys].tolist(),
            conflicting_development_row_count=int(
                ((development_by_class == 1) & (development > 1)).sum()
            ),
            conflicting_test_row_count=int(
                test_by_class[(development_by_class == 0) & is_shared].sum()
            ),
        )

    def __add__(self, other: Overlap) -> Overlap:
        return Overlap(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))


def needs_removal(overlap: Overlap, sample: TableSample, hasher: RowHasher) -> bool:
    """Whether the repeated test rows are copies of training rows, and not chance matches.

    Chance matches are common where the features have few values, and removing them would bias the
    test rows towards rare values. Raises FinmrError if there are too many copies, or too many
    chance matches among them.
    """
    repeated_count, test_count = overlap.repeated_test_row_count, overlap.test_row_count
    if not repeated_count:
        return False
    # Good and Turing: a new row matches as often as a development row matches another one.
    chance_rate = 1 - overlap.unique_development_row_count / overlap.development_row_count
    # Otherwise the development rows that match each other are copies too.
    has_chance_matches = _has_label_conflicts(overlap) or (
        _compute_independent_match_rate(overlap, sample, hasher) >= _MAX_CHANCE_MATCH_RATE
    )
    if has_chance_matches and _is_chance_overlap(overlap, chance_rate):
        return False
    if (
        repeated_count > MAX_REMOVED_FRACTION * test_count
        or overlap.repeated_key_count > MAX_REMOVED_KEYS
        or (has_chance_matches and chance_rate > _MAX_REMOVED_CHANCE_RATE)
    ):
        raise FinmrError(
            f"{repeated_count:,} of the {test_count:,} test rows repeat training rows in every "
            "feature, so they cannot measure performance on unseen loans. Remove them from the "
            "training data or the test file, or omit --test."
        )
    return True


def _count_expected_conflicts(overlap: Overlap) -> float:
    """The test rows that conflict if they do so as often as the matched development rows."""
    matched_count = overlap.development_row_count - overlap.unique_development_row_count
    conflict_rate = overlap.conflicting_development_row_count / max(matched_count, 1)
    return conflict_rate * overlap.shared_test_row_count


def _has_label_conflicts(overlap: Overlap) -> bool:
    """Whether matching rows often differ in their label, which a copy never does."""
    return overlap.conflicting_test_row_count >= max(
        _MIN_CONFLICT_RATE * overlap.repeated_test_row_count, 1
    )


def _compute_independent_match_rate(
    overlap: Overlap, sample: TableSample, hasher: RowHasher
) -> float:
    """The development rows that a new row would match if the features were independent."""
    match_rate = float(overlap.development_row_count)
    for schema in hasher.schemas:
        cell_hashes = hash_cells(schema.convert_column(sample.columns[schema.name]))
        fractions = np.unique(cell_hashes, return_counts=True)[1] / len(cell_hashes)
        match_rate *= float(fractions @ fractions)
    return match_rate


def _is_chance_overlap(overlap: Overlap, chance_rate: float) -> bool:
    variance = max(chance_rate * (1 - chance_rate), 1 / overlap.test_row_count)
    error = math.sqrt(variance * (1 / overlap.test_row_count + 2 / overlap.development_row_count))
    if overlap.shared_test_row_count / overlap.test_row_count <= chance_rate + 3 * error:
        return True
    # A test set from a narrower population matches more often, but then conflicts more often too.
    expected = _count_expected_conflicts(overlap)
    min_count = max(expected - 3 * math.sqrt(expected), expected / 2, _MIN_CONFLICT_COUNT)
    return overlap.conflicting_test_row_count >= min_count
