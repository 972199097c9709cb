"""Runs, scores and validations on the tables that Spark and Hive wrote."""

import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import finmr
from finmr.driver.input_plan import plan_tasks
from finmr.driver.options import ExecutionOptions
from finmr.driver.predict import score_files
from finmr.support.errors import FinmrError
from mr_jobs.support.table_input import InputFile, Shard, TableInput

LAKE = Path(__file__).parent.parent / "fixtures" / "lake"
REFERENCE = LAKE / "loans.csv"
NAMES = REFERENCE.read_text("utf-8").partition("\n")[0]


@pytest.fixture(scope="module")
def reference_run(tmp_path_factory):
    return finmr.run(
        REFERENCE, "bad", output=tmp_path_factory.mktemp("lake") / "run", models=["lr"]
    )


@pytest.fixture
def train_scorecard(train_run):
    return lambda data, target="bad", **options: train_run(data, target, models=["lr"], **options)


@pytest.mark.parametrize("name", ["partitioned", "orc", "avro", "text_snappy"])
def test_run_and_predict_match_the_csv(reference_run, train_scorecard, assert_same_results, name):
    reading = finmr.ReadOptions(columns=NAMES if name.startswith("text") else ())
    run = train_scorecard(LAKE / name, reading=reading, chunks=3)
    assert_same_results(run.summary, reference_run.summary)
    pd.testing.assert_frame_equal(
        reference_run.predict(LAKE / name, reading=reading, keep=["month", "purpose"]).iloc[:, ::3],
        reference_run.predict(REFERENCE, keep=["month", "purpose"]).iloc[:, ::3],
    )


@pytest.mark.parametrize(
    ("where", "unread_directory"),
    [
        ("year = 2024 OR month > 3", "year=2023/month=03"),
        ("(YEAR = 2023 AND age > 20 OR month IN (3)) AND ratio < 0.99", "year=2024/month=11"),
    ],
)
def test_where_skips_directories(train_scorecard, tmp_path, where, unread_directory):
    table = shutil.copytree(LAKE / "partitioned", tmp_path / "table")
    next((table / unread_directory).glob("part-*")).write_bytes(b"PAR1\x15 damaged")
    actual, expected = (train_scorecard(data, where=where).summary for data in (table, REFERENCE))
    assert len(actual["inputs"]) == 3
    assert actual["fingerprint"] == expected["fingerprint"]
    assert actual["models"]["lr"]["auc"] == expected["models"]["lr"]["auc"]


def test_where_that_rules_out_every_directory_is_refused(train_scorecard):
    with pytest.raises(FinmrError, match="no partition directory satisfies"):
        train_scorecard(LAKE / "partitioned", where="year > 2030")


def test_where_reads_a_stored_column_and_last_is_stored(train_scorecard, tmp_path):
    loans = pd.read_csv(REFERENCE)[["age", "ratio", "bad"]]
    for decade, rows in loans.groupby(loans["age"] // 20 * 20):
        (directory := tmp_path / f"table/age={decade:g}/source=web").mkdir(parents=True)
        rows.to_csv(directory / "part.csv", index=False)
    summary = train_scorecard(tmp_path / "table", "last", where="age >= 25").summary
    used_count = summary["rows"]["read"] - summary["rows"]["excluded"]
    assert (summary["target"], used_count) == ("bad", (loans["age"] >= 25).sum())


def test_partition_column_is_a_time_column_and_a_segment(train_scorecard, tmp_path):
    run = train_scorecard(LAKE / "partitioned", time_column="year", test_from="2024")
    assert run.list_partitions()["partition"].eq("test").tolist() == [False] * 300 + [True] * 300
    actual, expected = (
        run.validate(data, output=tmp_path / data.stem, segment="month")
        for data in (LAKE / "partitioned", REFERENCE)
    )
    assert actual["row_count"] == 600
    for key in ("label", "row_count", "auc"):
        assert [s[key] for s in actual["segments"]] == [s[key] for s in expected["segments"]]


def test_validation_ignores_the_development_period(train_scorecard, tmp_path):
    run = train_scorecard(
        LAKE / "partitioned", where="month = 3 AND year < 2025", time_column="year"
    )
    newer = shutil.copytree(LAKE / "partitioned/year=2024", tmp_path / "table/year=2025")
    assert run.validate(newer, output=tmp_path / "validation")["row_count"] == 150


def test_scores_as_parquet_parts(reference_run, tmp_path):
    output = tmp_path / "scores.parquet"
    model, data = reference_run.get_model(), [str(LAKE / "partitioned")]
    score_files(model, data, f"{output}/", ExecutionOptions(chunks=2), keep=["month"])
    assert len(list(output.iterdir())) == len(list(output.glob("*.parquet"))) > 1
    actual = duckdb.read_parquet(f"{output}/*").df()
    expected = reference_run.predict(REFERENCE, keep=["month"])
    assert actual.to_dict("list") == expected.astype({"prediction": str}).to_dict("list")
    with pytest.raises(FinmrError, match="exists already"):
        score_files(model, data, str(output), ExecutionOptions())


def test_only_a_large_remote_file_is_sharded():
    sizes = {"hdfs:///a": 900, "hdfs:///b": 100}
    files = [InputFile(path, path, size, "") for path, size in sizes.items()]
    plan = plan_tasks(TableInput(files, finmr.ReadOptions(), []), 10, {}, min_shard_bytes=300)
    shards = [[split.shard for split in task] for task in plan.tasks]
    assert shards == [[Shard(0, 3)], [Shard(1, 3)], [Shard(2, 3)], [None]]
