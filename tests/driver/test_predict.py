import os
import resource
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner

from finmr import FinmrError
from finmr.cli.main import finmr as finmr_command
from finmr.driver.options import ExecutionOptions
from finmr.driver.predict import score_files
from finmr.models.registry import MODEL_NAMES
from finmr.scoring.outputs import ScoreOutputs


@pytest.fixture
def score_file(full_run, tmp_path):
    def score_table(table, execution=None, model=None, reason_count=0, **options):
        path, output = tmp_path / "new.csv", tmp_path / "scores.csv"
        path.write_text(table if isinstance(table, str) else table.to_csv(index=False))
        summary = score_files(
            full_run.get_model(model),
            [str(path)],
            str(output),
            execution or ExecutionOptions(),
            ScoreOutputs(reason_count),
            **options,
        )
        return pd.read_csv(output, dtype={"loan_id": str}, keep_default_na=False), summary

    return score_table


@pytest.mark.parametrize("model", MODEL_NAMES)
def test_file_frame_and_single_loans_get_the_same_scores(full_run, new_loans, score_file, model):
    shuffled = new_loans.iloc[:, ::-1].rename(columns=str.upper).assign(extra=1)
    scores, _ = score_file(shuffled, ExecutionOptions(chunks=6), model=model, reason_count=2)
    pd.testing.assert_frame_equal(
        scores, full_run.predict(new_loans, model, reasons=2), check_exact=True
    )
    for row in range(5):
        assert (
            full_run.predict(new_loans[row : row + 1], model)["probability"].item()
            == scores["probability"][row]
        )


def test_command_keeps_order_and_ids_on_the_local_runner(run_finmr, full_run, new_loans, tmp_path):
    new_loans.to_csv(tmp_path / "new.csv", index=False)
    options = ["--keep", "loan_id", "-r", "local", "--chunks", 3, "--model", "lr"]
    result = run_finmr(
        "predict", full_run.folder, "new.csv", "-o", "scores.csv", *options, cwd=tmp_path
    )
    scores = pd.read_csv(tmp_path / "scores.csv", dtype={"loan_id": str})
    assert list(scores) == ["loan_id", "prediction", "probability"]
    assert scores["loan_id"].tolist() == new_loans["loan_id"].tolist()
    assert scores["probability"].tolist() == pytest.approx(
        full_run.predict(new_loans, "lr")["probability"].tolist()
    )
    assert "PSI" in result.stdout
    assert sorted(os.listdir(tmp_path)) == ["new.csv", "scores.csv"]
    assert (tmp_path / "scores.csv").stat().st_mode & 0o077 == 0


def test_kept_formulas_are_escaped(new_loans, score_file):
    scores, _ = score_file(new_loans.assign(loan_id="=1+1"), keep=["loan_id"])
    assert set(scores["loan_id"]) == {"'=1+1"}


def test_unseen_missing_and_unreadable_cells_are_counted(full_run, new_loans, score_file):
    irregular = new_loans.astype({"debt": object})
    irregular.loc[0, "purpose"], irregular.loc[1, "debt"], irregular.loc[2, "debt"] = (
        "yacht",
        "lots",
        None,
    )
    scores, summary = score_file(irregular, model="lr")
    assert summary["odd_cells"]["purpose"] == {"missing": 0, "unseen": 1, "unreadable": 0}
    assert summary["odd_cells"]["debt"] == {"missing": 1, "unseen": 0, "unreadable": 1}
    assert (
        scores["probability"][3:].tolist()
        == full_run.predict(new_loans, "lr")["probability"][3:].tolist()
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="age"), "no column 'age'"),
        (lambda t: t.assign(debt="high"), "'debt' held numbers in training, but 500 of"),
        (
            lambda t: t.to_csv(index=False) + "1,2\n" + t.to_csv(index=False, header=False),
            "line 502: wrong field count",
        ),
        (lambda t: t[:0], "no loans"),
    ],
)
def test_bad_input_preserves_the_previous_output(new_loans, score_file, tmp_path, change, message):
    (tmp_path / "scores.csv").write_text("old")
    with pytest.raises(FinmrError, match=message):
        score_file(change(new_loans))
    assert (tmp_path / "scores.csv").read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["new.csv", "scores.csv"]


def test_failed_write_preserves_the_previous_output(run_finmr, full_run, loans_csv, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    (tmp_path / "scores.csv").write_text("old")
    arguments = ["predict", full_run.folder, loans_csv, "-o", "scores.csv", "--model", "lr"]
    assert (
        "File too large"
        in run_finmr(*arguments, fails=True, cwd=tmp_path, preexec_fn=limit_file_size).stderr
    )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_output_never_replaces_an_input(full_run, loans_csv, new_loans, tmp_path):
    new_loans.to_csv(tmp_path / "new.csv", index=False)
    for output in tmp_path / "new.csv", loans_csv, full_run.folder / "models/lr.json":
        expected = output.read_bytes()
        arguments = ["predict", full_run.folder, tmp_path / "new.csv", "-o", output]
        with pytest.raises(FinmrError):
            CliRunner().invoke(finmr_command, list(map(str, arguments)), catch_exceptions=False)
        assert output.read_bytes() == expected


@pytest.mark.slow
def test_killed_command_writes_no_output_and_the_next_deletes_its_scratch_directory(
    full_run, loans_csv, run_finmr, tmp_path
):
    arguments = [
        "predict",
        str(full_run.folder),
        str(loans_csv),
        "-o",
        "scores.csv",
        "--model",
        "knn",
    ]
    with subprocess.Popen([sys.executable, "-m", "finmr", *arguments], cwd=tmp_path) as process:
        while not list(tmp_path.glob(".*/attempt-*")):
            assert process.poll() is None
        process.kill()
    assert os.listdir(tmp_path) == [".scores.csv.unfinished"]
    run_finmr(*arguments, cwd=tmp_path)
    assert os.listdir(tmp_path) == ["scores.csv"]
