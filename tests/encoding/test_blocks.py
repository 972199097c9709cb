from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from finmr.encoding.blocks import Block, BlockProjection
from finmr.encoding.encoded_batch import EncodedBatch
from finmr.encoding.hashing import MAX_KEY
from finmr.encoding.sampling import RowSample, reweight_sample

seeds = st.integers(0, 2**32)


def make_rows(rng, row_count, key_count=2**62):
    keys = rng.integers(0, key_count, row_count).astype(np.uint64)
    return EncodedBatch(
        codes=np.array([keys % 60_000, keys % 11, keys % 7], np.uint32),
        is_event=keys % 3 == 0,
        partitions=(keys % 5).astype(np.uint8),
        keys=keys,
        sample_weight=rng.random(row_count),
        times=(keys % 13).astype(float),
        values=np.array([keys * 1.0, keys * -0.5, keys + np.inf]),
    )


@given(seeds, st.integers(1, 200), st.integers(0, 4))
def test_a_block_is_one_line_that_decodes_to_its_rows(seed, row_count, last_partition):
    rows = make_rows(np.random.default_rng(seed), row_count)
    line = Block.from_batch(rows).to_line()
    assert len(line.splitlines()) == 1

    projection = BlockProjection([2, 0], last_partition, with_keys=True)
    actual = Block.from_line(line).decode_batch(projection)
    expected = rows.take_rows(rows.partitions <= last_partition).take_features([2, 0])
    actual, expected = (batch.take_rows(np.argsort(batch.keys)) for batch in (actual, expected))
    np.testing.assert_equal(vars(actual), vars(expected))


@given(seeds, st.integers(1, 8), st.sampled_from([40, 2**62]))
def test_the_row_sample_ignores_order_and_chunks(seed, chunk_count, key_count):
    rng = np.random.default_rng(seed)
    rows, sizes = replace(make_rows(rng, 500, key_count), sample_weight=None), np.full(5, 3)

    def sample_chunks(chunks):
        max_keys = np.full(10, MAX_KEY, np.uint64)
        samples = [RowSample.from_batch(rows.take_rows(c), max_keys, sizes) for c in chunks]
        return reduce(add, samples).select_rows(sizes)

    expected = sample_chunks([np.arange(500)])
    actual = sample_chunks(np.array_split(rng.permutation(500), chunk_count))
    np.testing.assert_equal(vars(actual), vars(expected))

    table_counts = np.bincount(2 * rows.partitions + rows.is_event, minlength=10)
    weights = reweight_sample(expected, table_counts).weights
    strata = 2 * expected.partitions + expected.is_event
    np.testing.assert_allclose(np.bincount(strata, weights, 10), table_counts)
