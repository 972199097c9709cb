"""Each reducing job, fed the outputs of many map tasks through its combiners."""

import io
import os
import zlib
from collections import defaultdict
from itertools import repeat

import msgspec
import numpy as np
import pytest

from finmr.driver.engines.base import TablePlan, choose_combiner_count
from finmr.driver.engines.local.inline import InlineEngine
from finmr.driver.storage.local import LocalFileSystem
from finmr.support import codec


@pytest.fixture
def map_outputs(loans, train_run, monkeypatch, task_count):
    """For each reducing job of a small run: its request, and the output of its one map task."""
    outputs, run_job = [], InlineEngine.run_job

    def record_map_output(engine, request):
        if request.job_type.has_reducer():
            job, source = request.create_job(), request.source
            if isinstance(source, TablePlan):
                records = [(None, split) for split in source.tasks[0]]
            else:
                records = map(job.input_protocol().read, LocalFileSystem().read_lines(source))
            outputs.append((request, list(job.map_pairs(records))))
        return run_job(engine, request)

    monkeypatch.setattr(InlineEngine, "run_job", record_map_output)
    if task_count > 100:  # the smallest outputs, because there will be so many
        train_run(loans.loc[:299, ["debt", "default"]], models=["lr"])
    else:
        train_run(loans[:300], models=["lr", "additive", "svm"])
    return outputs


def run_reduce_task(request, arguments, lines):
    """Sort `lines` by key as Hadoop does, and run the job's own reducer command on them."""
    job = request.job_type(["--reducer", *arguments])
    job.params = codec.decode_json(request.params, job.PARAMS)
    lines = sorted(lines, key=lambda line: line.partition(b"\t")[0])
    job.sandbox(stdin=io.BytesIO(b"\n".join(lines))).execute()
    return job.stdout.getvalue().splitlines()


def parse_lines(lines):
    return [list(map(msgspec.json.decode, line.split(b"\t"))) for line in sorted(lines)]


def assert_close(actual, expected):
    if isinstance(expected, dict) and expected.keys() == {"dtype", "shape", "data"}:
        actual, expected = (
            codec.decode_json(codec.encode_json(x), np.ndarray) for x in (actual, expected)
        )
        np.testing.assert_allclose(actual.astype(float), expected.astype(float), 1e-5, 1e-7)
    elif isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        assert_close([actual[key] for key in expected], list(expected.values()))
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair)
    else:
        assert actual == (
            pytest.approx(expected, 1e-5, 1e-7) if type(expected) is float else expected
        )


@pytest.mark.parametrize("task_count", [16, pytest.param(10_000, marks=pytest.mark.slow)])
def test_combiners_bound_each_task_and_give_the_output_of_one_reducer(
    map_outputs, monkeypatch, task_count
):
    combiner_count = choose_combiner_count(task_count) or 4
    arguments = [f"--combiners={combiner_count}"]
    assert len(map_outputs) >= 3
    for request, records in map_outputs[:3]:  # profiling, the counts and sample, the linear models
        mapper = request.job_type(["--mapper", *arguments])
        mapper.params = codec.decode_json(request.params, mapper.PARAMS)
        records_by_combiner = defaultdict(list)
        for task_index in range(task_count):
            monkeypatch.setitem(os.environ, "mapreduce_task_partition", str(task_index))
            write = mapper.internal_protocol().write
            for key, value in records:
                partition = zlib.crc32(write(key, None)) % combiner_count
                records_by_combiner[partition].append((write, key, value))
        combined = [
            line
            for inputs in records_by_combiner.values()
            for line in run_reduce_task(request, arguments, [w(k, v) for w, k, v in inputs])
        ]
        max_record_count = 2 * len(records) * task_count / combiner_count
        assert max(len(combined), *map(len, records_by_combiner.values())) <= max_record_count

        job = request.create_job()
        expected = [
            job.output_protocol().write(*output)
            for key, value in records
            for output in job.reducer(key, repeat(value, task_count))
        ]
        actual = run_reduce_task(request, [*arguments, "--step-num=1"], combined)
        assert_close(parse_lines(actual), parse_lines(expected))
