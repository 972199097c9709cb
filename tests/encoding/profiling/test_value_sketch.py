import numpy as np

from finmr.encoding.partitioning.groups import choose_group_column
from finmr.encoding.profiling.profile import hash_untyped_rows
from finmr.encoding.profiling.value_sketch import ValueSketch
from finmr.tables.column import Column


def test_sketch_counts_exactly_under_any_chunking():
    loan_ids = np.random.default_rng(0).permutation(1_000_000).astype(float)
    sketches = []
    for chunk_count in 1, 7:
        sketch = ValueSketch()
        for chunk in np.array_split(loan_ids, chunk_count):
            _, added = hash_untyped_rows({"loan": Column(chunk), "holder": Column(chunk // 2)})
            sketch = ValueSketch.from_sketches([sketch, added])
        sketches.append(sketch)
    assert np.array_equal(sketches[0].keys, sketches[1].keys)
    counts = {"loan": sketch.get_value_counts(0), "holder": sketch.get_value_counts(1)}
    assert (set(counts["loan"]), set(counts["holder"])) == ({1}, {2})
    assert choose_group_column(counts) == "holder"
