"""The jobs on a real Spark: in local mode, and on a standalone master with two workers."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
import pyspark
import pytest
from pyspark.sql import SparkSession

import finmr
from finmr import FinmrError
from finmr.driver.engines.spark import engine
from finmr.driver.options import ExecutionOptions
from finmr.driver.predict import score_files

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("spark")]

MODELS = ["lr", "additive", "svm"]
LOOPBACK_SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
}


@pytest.fixture(scope="module")
def inline_run(loans_csv, tmp_path_factory):
    output = tmp_path_factory.mktemp("inline") / "run"
    return finmr.run(loans_csv, "default", output=output, models=MODELS)


@pytest.fixture(scope="module")
def session():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("PYTHONWARNINGS", "ignore")  # PySpark's workers leave sockets to the collector
        settings = LOOPBACK_SETTINGS | {"spark.sql.files.maxPartitionBytes": "50000"}
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
        yield session
        session.stop()


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def start_daemon(class_name, arguments, ready_text, directory):
    spark_home = Path(pyspark.__file__).parent
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {
        "SPARK_HOME": str(spark_home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_DAEMON_JAVA_OPTS": "-Dspark.master.rest.enabled=false -XX:TieredStopAtLevel=1",
        "PYTHONWARNINGS": "ignore",
    }
    command = [spark_home / "bin/spark-class", f"org.apache.spark.deploy.{class_name}"]
    with subprocess.Popen(
        [*command, "--host", "127.0.0.1", "--webui-port", "0", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        cwd=directory,
        env=environment,
        start_new_session=True,
    ) as process:
        try:
            assert any(ready_text in line for line in process.stdout)
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def standalone_master(tmp_path):
    port = find_free_port()
    url = f"spark://127.0.0.1:{port}"
    with ExitStack() as stack:
        stack.enter_context(start_daemon("master.Master", ["--port", port], "ALIVE", tmp_path))
        for name in "worker-1", "worker-2":
            arguments = ["--cores", 1, "--memory", "1g", "--work-dir", tmp_path / name, url]
            stack.enter_context(
                start_daemon("worker.Worker", arguments, "Successfully registered", tmp_path)
            )
        yield url


def assert_same_scores(path, run, loans):
    actual = pd.read_csv(path, dtype={"loan_id": str})
    pd.testing.assert_frame_equal(actual, run.predict(loans, keep=["loan_id"]))


def test_existing_session_gives_the_inline_results_and_stays_usable(
    session, inline_run, loans_csv, train_run, assert_same_results, monkeypatch
):
    monkeypatch.setattr(engine, "MAX_COLLECTED_TASKS", 2)
    run = train_run(loans_csv, models=MODELS, runner="spark", chunks=4)
    assert_same_results(run.summary, inline_run.summary)
    assert session.sparkContext.parallelize([1, 2], 1).sum() == 3


def test_interrupted_run_encodes_again_and_resumes(
    session, loans_csv, train_run, assert_same_results, tmp_path
):
    def interrupt_after_sample(line):
        if "sample" in line:
            raise KeyboardInterrupt

    options = {"models": ["svm"], "runner": "spark", "output": tmp_path / "run"}
    with pytest.raises(KeyboardInterrupt):
        train_run(loans_csv, progress=interrupt_after_sample, **options)
    summary = train_run(loans_csv, resume=True, **options).summary
    is_resumed = {stage["name"]: stage["resumed"] for stage in summary["stages"]}
    assert is_resumed["profiling"] and not is_resumed["encode"]
    assert_same_results(summary, train_run(loans_csv, models=["svm"]).summary)


def test_bad_input_in_a_task_raises_its_own_message(session, loans_csv, train_run):
    with pytest.raises(FinmrError, match="more than 100") as error:
        train_run(loans_csv, "debt", runner="spark")
    assert "Traceback" not in str(error.value) and "java" not in str(error.value)


def test_validate_gives_the_inline_answer(session, inline_run, loans_csv, tmp_path):
    actual = inline_run.validate(loans_csv, tmp_path / "actual", runner="spark", chunks=2)
    expected = inline_run.validate(loans_csv, tmp_path / "expected")
    for key in "verdict", "row_count", "auc", "psi":
        assert actual[key] == pytest.approx(expected[key])


def test_predict_keeps_the_input_order(session, inline_run, loans, loans_csv, tmp_path):
    execution, output = ExecutionOptions(runner="spark", chunks=3), tmp_path / "scores.csv"
    score_files(inline_run.get_model(), [str(loans_csv)], str(output), execution, keep=["loan_id"])
    assert_same_scores(output, inline_run, loans)


@pytest.mark.skipif("FINMR_CLUSTER_STATE" not in os.environ, reason="needs the hadoop command")
def test_spark_splits_and_streams_files_named_by_uri(session, inline_run, loans, tmp_path):
    """A file:// URI takes the same code path as hdfs://, which is in another network namespace."""
    (directory := tmp_path / "new loans").mkdir()
    loans[:2_500].to_csv(directory / "a.csv", index=False, encoding="utf-8-sig")
    loans[2_500:].iloc[:, ::-1].to_csv(directory / "b.csv.gz", index=False)
    execution, output, lines = ExecutionOptions(runner="spark"), tmp_path / "scores.csv", []
    arguments = inline_run.get_model(), [f"file://{directory}"], str(output), execution
    score_files(*arguments, keep=["loan_id"], progress=lines.append)
    assert len(lines) == 1
    assert_same_scores(output, inline_run, loans)


def test_standalone_master_with_two_workers_gives_the_inline_results(
    standalone_master, run_finmr, inline_run, loans_csv, assert_same_results, tmp_path
):
    settings = LOOPBACK_SETTINGS | {
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.cores.max": 2,
    }
    options = ["-r", "spark", "--spark-master", standalone_master, "--chunks", 4]
    options += ["--python-bin", sys.executable, *(f"-D{k}={v}" for k, v in settings.items())]
    options += ["--target", "default", "--models", ",".join(MODELS), "-o", tmp_path / "run"]
    environment = os.environ | {"PYTHONWARNINGS": "ignore", "SPARK_LOCAL_IP": "127.0.0.1"}
    run_finmr("run", loans_csv, *options, env=environment)
    assert_same_results(finmr.load(tmp_path / "run").summary, inline_run.summary)
    for name in "worker-1", "worker-2":
        assert list((tmp_path / name).rglob("finmr-*.zip"))
