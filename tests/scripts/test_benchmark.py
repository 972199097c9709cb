import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from scripts.benchmark import splits
from scripts.benchmark.__main__ import ProgramResult, format_rows
from scripts.benchmark.cases import Program
from scripts.benchmark.measure import Measurement, measure_process
from scripts.benchmark.tables import write_table


def test_speed_compares_median_times_with_the_preceding_reference():
    times = {
        Program("first", ()): [1],
        Program("peer", (), is_reference=True): [9, 60, 6],
        Program("finmr", ()): [1, 3, 4],
        Program("other peer", (), is_reference=True): [2],
        Program("last", ()): [4],
    }
    results = {
        program: [ProgramResult(Measurement(seconds, 0, 0, ""), None, None) for seconds in values]
        for program, values in times.items()
    }
    assert [row[3] for row in format_rows(results)] == ["", "", "3.00x", "", "0.50x"]


def test_failed_program_is_not_reported_as_a_measurement():
    with pytest.raises(subprocess.CalledProcessError) as error:
        measure_process([sys.executable, "-c", "print('cause'); raise SystemExit(3)"])
    assert (error.value.returncode, error.value.output) == (3, "cause\n")


def test_generated_tables_have_the_requested_dimensions(tmp_path):
    write_table("columns-50", 100, 0, str(tmp_path / "wide.csv"))
    write_table("levels-20", 1_000, 0, str(tmp_path / "levels.parquet"))
    assert pd.read_csv(tmp_path / "wide.csv").shape == (100, 51)
    assert pd.read_parquet(tmp_path / "levels.parquet")["dealer"].nunique() == 20


@pytest.mark.slow
def test_peer_is_fitted_on_the_training_rows_once_per_version(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    split, script = tmp_path / "split", tmp_path / "fit_linear.py"
    splits.write_split(pd.DataFrame({"a": rng.normal(size=200)}), np.arange(200) % 2, 0, split)
    monkeypatch.setenv("PYTHONPATH", str(splits.PEER_DIRECTORY))
    monkeypatch.setitem(splits.PEER_SCRIPTS, "linear", script)
    train, test = pd.read_parquet(split / "train.parquet"), splits.read_test_rows(split)
    assert set(train["a"]).isdisjoint(test["a"])

    for regularization in 1, 0.001:
        script.write_text(
            "import protocol, sklearn.linear_model as linear\n"
            f"protocol.run_peer(linear.LogisticRegression(C={regularization}).fit)"
        )
        (first,), (second,) = (splits.predict_with_peer("linear", [split]) for _ in range(2))
        model = LogisticRegression(C=regularization).fit(train[["a"]], train["is_event"])
        assert first.scores["linear"] == pytest.approx(model.predict_proba(test[["a"]])[:, 1])
        assert second.cpu_seconds == first.cpu_seconds
