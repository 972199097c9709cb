"""Encoded rows in memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

MIN_BLOCK_ROWS = 16_384


@dataclass(frozen=True)
class EncodedBatch:
    """The last axis of each array runs over the rows.

    Attributes
    ----------
    codes : unsigned integers, (features, rows).
    partitions, keys : each row's partition, and the hash that decided it.
    values : standardized numbers, (features, rows). Only the linear transform has them.
    frequencies : in a sample, the number of identical rows that each row stands for.
    side_values : what `SideColumns` encodes, (values, rows).
    group_keys : if the split has a group column, a hash that the rows of one group share.
    """

    codes: np.ndarray
    is_event: np.ndarray
    partitions: np.ndarray
    keys: np.ndarray | None = None
    sample_weight: np.ndarray | None = None
    times: np.ndarray | None = None
    values: np.ndarray | None = None
    frequencies: np.ndarray | None = None
    side_values: np.ndarray | None = None
    group_keys: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.is_event)

    @property
    def weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.sample_weight is None else self.sample_weight

    @property
    def represented_row_count(self) -> int:
        """The number of rows, with each duplicate counted."""
        return len(self) if self.frequencies is None else int(self.frequencies.sum())

    def _get_arrays(self) -> dict[str, np.ndarray]:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: array for name, array in arrays.items() if array is not None}

    def take_rows(self, rows: np.ndarray) -> EncodedBatch:
        """`rows` holds indices or a mask."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return EncodedBatch(**{name: x.take(rows, -1) for name, x in self._get_arrays().items()})

    def take_features(self, indices: Iterable[int]) -> EncodedBatch:
        indices = list(indices)
        values = None if self.values is None else self.values[indices]
        return replace(self, codes=self.codes[indices], values=values)

    def gather_cells(self, source_rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The codes and values in which row i takes feature j from row `source_rows[j, i]`."""
        values = None if self.values is None else np.take_along_axis(self.values, source_rows, 1)
        return np.take_along_axis(self.codes, source_rows, 1), values

    def map_codes(self, code_maps: Sequence[np.ndarray | None]) -> EncodedBatch:
        """Replace each feature's codes through its look-up table, where it has one."""
        if all(code_map is None for code_map in code_maps):
            return self
        codes = [
            codes if code_map is None else code_map.take(codes)
            for codes, code_map in zip(self.codes, code_maps, strict=True)
        ]
        dtype = np.min_scalar_type(max(feature_codes.max(initial=0) for feature_codes in codes))
        return replace(self, codes=np.array(codes, dtype))

    @staticmethod
    def from_batches(batches: Sequence[EncodedBatch]) -> EncodedBatch:
        if len(batches) == 1:
            return batches[0]
        return EncodedBatch(
            **{
                name: np.concatenate([getattr(batch, name) for batch in batches], -1)
                for name in batches[0]._get_arrays()
            }
        )
