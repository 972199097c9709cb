"""Loans' features as a portfolio stores them: numbers and normalized categories, not imputed."""

import operator
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np


@dataclass(frozen=True)
class FeatureValues:
    numbers: np.ndarray  # (loans, numeric features), NaN where missing
    categories: np.ndarray  # (loans, categorical features) of str, "" where missing

    def __len__(self) -> int:
        return len(self.numbers)

    def take_rows(self, rows: np.ndarray | Sequence[int]) -> FeatureValues:
        return FeatureValues(self.numbers[rows], self.categories[rows])

    def pack_records(self) -> list[bytes]:
        """Return one record for each loan. Equal values give equal bytes."""
        # Adding zero turns -0.0 into 0.0.
        records = pack_rows(np.where(np.isnan(self.numbers), np.nan, self.numbers + 0.0))
        if not self.categories.shape[1]:
            return records
        # `zip` reuses its tuple, whereas a list for each loan would trigger garbage collection.
        suffixes = map(msgspec.json.encode, zip(*self.categories.T.tolist(), strict=True))
        return list(map(operator.add, records, suffixes, strict=True))


@dataclass(frozen=True)
class FeatureNames:
    """The names of the columns of `FeatureValues`."""

    numeric: tuple[str, ...]
    categorical: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return self.numeric + self.categorical

    def select_names(self, names: Collection[str]) -> FeatureNames:
        return FeatureNames(
            tuple(name for name in self.numeric if name in names),
            tuple(name for name in self.categorical if name in names),
        )

    def project_values(self, values: FeatureValues, subset: FeatureNames) -> FeatureValues:
        """Return the columns of `values`, which has these features, that are in `subset`."""
        return FeatureValues(
            values.numbers[:, [self.numeric.index(name) for name in subset.numeric]],
            values.categories[:, [self.categorical.index(name) for name in subset.categorical]],
        )

    def unpack_records(self, records: Sequence[bytes]) -> FeatureValues:
        """The inverse of `FeatureValues.pack_records`."""
        offset = 8 * len(self.numeric)
        numbers = unpack_rows([record[:offset] for record in records], len(self.numeric))
        categories = np.empty((len(records), len(self.categorical)), object)
        if self.categorical and records:
            cells = b",".join([record[offset + 1 : -1] for record in records])
            categories.ravel()[:] = msgspec.json.decode(b"[%b]" % cells, type=list[str])
        return FeatureValues(numbers, categories)


def pack_rows(matrix: np.ndarray) -> list[bytes]:
    """Return each row as little-endian doubles."""
    if not matrix.shape[1]:
        return [b""] * len(matrix)
    return np.ascontiguousarray(matrix, "<f8").view(f"V{8 * matrix.shape[1]}").ravel().tolist()


def unpack_rows(records: Sequence[bytes], column_count: int) -> np.ndarray:
    return np.frombuffer(b"".join(records), "<f8").reshape(len(records), column_count)
