"""Encoded rows on disk: tens of thousands of rows in one line of text, column by column."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from finmr.encoding.encoded_batch import EncodedBatch
from finmr.support import codec

# Bytes below this include the tab and the line ends, which Hadoop Streaming interprets.
_FIRST_DIGIT = np.uint8(32)
_BASE = 256 - int(_FIRST_DIGIT)


@dataclass(frozen=True)
class BlockProjection:
    """The part of each block that a job reads.

    Attributes
    ----------
    feature_indices : the features, by their index in the encoding plan.
    last_partition : rows of later partitions are skipped.
    code_maps : if given, a look-up table or None for each feature, applied to its codes.
    with_keys : whether to read the rows' keys, group keys, times and side values.
    """

    feature_indices: list[int]
    last_partition: int
    code_maps: list[np.ndarray | None] = field(default_factory=list)
    with_keys: bool = False


@dataclass(frozen=True)
class Block:
    """Rows sorted by partition, as one line of tab-separated fields.

    The fields are the feature count; the weights, keys, group keys, times and side values; the
    events, the partitions and each feature's codes; and any values. Integer fields hold as many
    base-224 digits a row as their largest value needs, and the others hold JSON. A job decodes only
    what it needs.
    """

    fields: list[bytes] | list[memoryview]

    @property
    def feature_count(self) -> int:
        return int(bytes(self.fields[0]))

    @property
    def row_count(self) -> int:
        return len(self.fields[6])

    @staticmethod
    def from_batch(batch: EncodedBatch) -> Block:
        batch = batch.take_rows(np.argsort(batch.partitions, kind="stable"))
        keys = batch.keys, batch.group_keys
        head = len(batch.codes), batch.sample_weight, *keys, batch.times, batch.side_values
        integers = batch.is_event.view(np.uint8), batch.partitions, *batch.codes
        values = [] if batch.values is None else list(batch.values)
        return Block(
            [
                *map(codec.encode_json, head),
                *map(_encode_digits, integers),
                *map(codec.encode_json, values),
            ]
        )

    @staticmethod
    def from_line(line: bytes) -> Block:
        view, fields, start = memoryview(line), [], 0
        while (tab := line.find(b"\t", start)) >= 0:
            fields.append(view[start:tab])
            start = tab + 1
        return Block([*fields, view[start:]])

    def to_line(self) -> bytes:
        return b"\t".join(self.fields)

    def decode_batch(self, projection: BlockProjection) -> EncodedBatch:
        _, weights, keys, group_keys, times, side_values, events, partitions, *columns = self.fields
        codes, values = columns[: self.feature_count], columns[self.feature_count :]
        all_partitions = _decode_digits(partitions, self.row_count, self.row_count)
        end = int(np.searchsorted(all_partitions, projection.last_partition, "right"))

        def decode_array(data: bytes | memoryview) -> Any:
            return None if data == b"null" else codec.decode_json(data, np.ndarray)[..., :end]

        indices = projection.feature_indices
        batch = EncodedBatch(
            codes=np.array([_decode_digits(codes[i], self.row_count, end) for i in indices]),
            is_event=_decode_digits(events, self.row_count, end).view(bool),
            partitions=all_partitions[:end],
            sample_weight=decode_array(weights),
            keys=decode_array(keys) if projection.with_keys else None,
            times=decode_array(times) if projection.with_keys else None,
            values=np.array([decode_array(values[i]) for i in indices]) if values else None,
            group_keys=decode_array(group_keys) if projection.with_keys else None,
            side_values=decode_array(side_values) if projection.with_keys else None,
        )
        return batch.map_codes(projection.code_maps)


def _encode_digits(integers: np.ndarray) -> bytes:
    """The most significant digit of every row, then the next digit of every row, and so on."""
    if integers.max(initial=0) < _BASE:
        return (integers.astype(np.uint8, copy=False) + _FIRST_DIGIT).tobytes()
    return b"".join(map(_encode_digits, np.divmod(integers, _BASE)))


def _decode_digits(data: bytes | memoryview, row_count: int, end: int) -> np.ndarray:
    """The integers of the first `end` of `row_count` rows."""
    integers, *digits = np.frombuffer(data, np.uint8).reshape(-1, row_count)[:, :end] - _FIRST_DIGIT
    for digit in digits:
        integers = integers * np.uint32(_BASE) + digit
    return integers
