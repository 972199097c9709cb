"""The tables that Spark and Hive wrote, on a real HDFS and YARN."""

from pathlib import Path

import pandas as pd
import pytest

import finmr
from finmr.driver.options import ExecutionOptions
from finmr.driver.predict import score_files
from finmr.support.errors import FinmrError

pytestmark = pytest.mark.slow

LAKE = Path(__file__).parent.parent / "fixtures" / "lake"
REFERENCE = LAKE / "loans.csv"
NAMES = REFERENCE.read_text("utf-8").partition("\n")[0]


@pytest.fixture(scope="module")
def reference_run(tmp_path_factory):
    return finmr.run(
        REFERENCE, "bad", output=tmp_path_factory.mktemp("lake") / "run", models=["lr"]
    )


def test_tasks_share_large_files_and_write_parquet(run_command, reference_run, hdfs, tmp_path):
    names = ["parquet", "orc"]
    run_command("hadoop", "fs", "-put", *(LAKE / name for name in names), hdfs)
    execution = ExecutionOptions(runner="hadoop", chunks=3)
    data, output = [f"{hdfs}/{name}" for name in names], f"{hdfs}/scores.parquet"
    score_files(reference_run.get_model(), data, output, execution)
    run_command("hadoop", "fs", "-get", output, tmp_path)
    assert len(list((tmp_path / "scores.parquet").iterdir())) > len(names)
    actual = pd.read_parquet(tmp_path / "scores.parquet")["probability"].tolist()
    assert actual == reference_run.predict(REFERENCE)["probability"].tolist() * len(names)


@pytest.mark.parametrize("name", ["text", "text_deflate"])
def test_partitioned_hive_text(run_command, reference_run, hdfs, tmp_path, name):
    run_command("hadoop", "fs", "-put", LAKE / name, f"{hdfs}/region=north%2Feast")
    execution = ExecutionOptions(runner="hadoop", reading=finmr.ReadOptions(columns=NAMES))
    output = str(tmp_path / "scores.parquet")
    score_files(reference_run.get_model(), [hdfs], output, execution, keep=["region"])
    actual = pd.read_parquet(output)
    assert set(actual["region"]) == {"north/east"}
    assert (
        actual["probability"].tolist() == reference_run.predict(REFERENCE)["probability"].tolist()
    )


def test_partition_of_a_delta_table_is_refused(run_command, hdfs, tmp_path):
    run_command("hadoop", "fs", "-put", LAKE / "partitioned", f"{hdfs}/loans")
    run_command("hadoop", "fs", "-mkdir", f"{hdfs}/loans/_delta_log")
    with pytest.raises(FinmrError, match="loans is a Delta Lake table"):
        finmr.run(f"{hdfs}/loans/year=2024", "bad", output=tmp_path / "run", runner="hadoop")


def test_run_skips_directories_and_validates(
    run_command, train_run, assert_same_results, hdfs, tmp_path
):
    run_command("hadoop", "fs", "-put", LAKE / "partitioned", f"{hdfs}/loans")
    options = {"where": "month = 3", "models": ["lr"]}
    actual = train_run(f"{hdfs}/loans", "bad", runner="hadoop", **options)
    assert len(actual.summary["inputs"]) == 2
    assert_same_results(actual.summary, train_run(LAKE / "partitioned", "bad", **options).summary)
    validation = actual.validate(f"{hdfs}/loans/year=2024", output=tmp_path / "v", runner="hadoop")
    assert validation["row_count"] == 150
