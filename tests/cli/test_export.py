import io
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from finmr import FinmrError
from finmr.cli.main import finmr as finmr_command

STORED_RUN = Path(__file__).parents[1] / "fixtures" / "run-v1"


def invoke_command(*arguments):
    return CliRunner().invoke(finmr_command, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("model_arguments", [[], ["--model", "svm"]])
def test_export_and_predict_use_the_same_model(full_run, loans, loans_csv, model_arguments):
    options = ["--keep", "age", "--points", "--grades", "--reasons", 1, *model_arguments]
    query = invoke_command(
        "export", full_run.folder, "--sql", "--table", "my loans", *options
    ).stdout
    scores = invoke_command("predict", full_run.folder, loans_csv, "-o", "-", *options).stdout
    with closing(sqlite3.connect(":memory:")) as connection:
        loans.to_sql("my loans", connection, index=False)
        actual = pd.read_sql(query, connection)
    expected = pd.read_csv(io.StringIO(scores), keep_default_na=False)
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=1e-9)


def test_pmml_and_scorecard_are_written(full_run, tmp_path):
    invoke_command(
        "export", full_run.folder, "--pmml", "--reasons", 2, "-o", tmp_path / "model.xml"
    )
    assert (tmp_path / "model.xml").read_text() == full_run.to_pmml(reasons=2)
    scorecard = invoke_command("export", full_run.folder, "--scorecard").stdout
    assert scorecard.startswith("feature,bin,points\n(base),,")


@pytest.mark.parametrize("flag", ["--sql", "--pmml"])
def test_older_run_with_a_jungle_as_best_model_needs_the_model_option(tmp_path, flag):
    directory = shutil.copytree(STORED_RUN, tmp_path / "run")
    summary = json.loads((directory / "summary.json").read_text())
    (directory / "summary.json").write_text(json.dumps(summary | {"best_model": "jungle"}))
    with pytest.raises(FinmrError, match=r"jungle has no .* --model lr"):
        invoke_command("export", directory, flag)
    assert invoke_command("export", directory, flag, "--model", "lr").exit_code == 0
    assert (
        "`finmr predict` uses jungle" in invoke_command("export", directory, "--scorecard").stderr
    )
