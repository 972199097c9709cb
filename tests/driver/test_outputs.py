"""What `predict` and `export` may write, and what they leave behind."""

import os
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

import finmr
from finmr import FinmrError
from finmr.cli.main import finmr as finmr_command


@pytest.fixture(scope="module")
def run_directory(loans_csv, tmp_path_factory):
    directory = tmp_path_factory.mktemp("outputs")
    options = {"output": directory / "run", "database": directory / "results.db"}
    return finmr.run(loans_csv, "default", models=["lr"], **options).folder


@pytest.fixture(params=["predict", "export"])
def write_output(request, run_directory, loans_csv, tmp_path):
    new_loans = loans_csv.copy(tmp_path / "new.csv")
    option = new_loans if request.param == "predict" else "--sql"

    def invoke_command(output):
        arguments = map(str, [request.param, run_directory, option, "-o", output])
        return CliRunner().invoke(finmr_command, list(arguments), catch_exceptions=False)

    return invoke_command


def test_stores_and_training_data_are_never_replaced(write_output, run_directory, loans_csv):
    for path in run_directory.with_name("results.db"), run_directory / "models/lr.json", loans_csv:
        expected = path.read_bytes()
        with pytest.raises(FinmrError, match="Choose another name"):
            write_output(path)
        assert path.read_bytes() == expected


def test_symlink_and_standard_output_get_the_same_bytes(write_output, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "target")
    write_output(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert write_output("-").stdout_bytes == (tmp_path / "target").read_bytes() != b""
    assert sorted(os.listdir(tmp_path)) == ["link", "new.csv", "target"]


@pytest.mark.slow
@pytest.mark.parametrize("output", ["scores.csv", "-"])
def test_next_predict_removes_the_scores_of_a_killed_one(
    run_finmr, run_directory, loans_csv, tmp_path, output
):
    script = """
import os, signal, sys, finmr
from finmr.driver.options import ExecutionOptions
from finmr.driver.predict import score_files
kill = lambda line: os.kill(os.getpid(), signal.SIGKILL)
model = finmr.load(sys.argv[1]).get_model()
score_files(model, [sys.argv[2]], sys.argv[3], ExecutionOptions(), progress=kill)
"""
    settings = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    command = [sys.executable, "-c", script, run_directory, loans_csv, output]
    assert subprocess.run(command, **settings).returncode == -signal.SIGKILL
    assert list(tmp_path.rglob("_scores-*"))
    run_finmr("predict", run_directory, loans_csv, "-o", output, **settings)
    assert set(os.listdir(tmp_path)) == {output} - {"-"}
