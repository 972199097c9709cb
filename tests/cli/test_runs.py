import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import finmr
from finmr.cli.runs import runs
from finmr.runs.results_database import record_run
from finmr.support.errors import FinmrError

SUMMARY = Path(__file__).parent.parent / "fixtures" / "results-v1.json"


@pytest.fixture(autouse=True)
def empty_database(tmp_path, monkeypatch):
    monkeypatch.setenv("FINMR_DATABASE", str(tmp_path / "results.db"))
    monkeypatch.chdir(tmp_path)


def make_summary(options=(), **changes):
    stored = json.loads(SUMMARY.read_bytes())
    stored["options"].update(options)
    return stored | changes


def invoke_runs(*arguments):
    result = CliRunner().invoke(runs, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return re.sub(" +", " ", result.output)


def test_list_without_database_creates_no_file(tmp_path):
    assert "No runs" in invoke_runs()
    assert not list(tmp_path.iterdir())


def test_list_show_and_compare_accept_run_and_select_summaries():
    full = make_summary()
    record_run(full, "full")
    record_run(
        {k: v for k, v in full.items() if k not in ("models", "best_model", "subsets")}, "few"
    )
    best = full["best_model"]
    auc = f"{full['models'][best]['auc']:.3f}"
    assert f"full creditability {best} {auc} 3 1,000" in invoke_runs()
    assert "few creditability - - 3 1,000" in invoke_runs()
    assert f"{best} * 1 {auc}" in invoke_runs("show", "1")
    assert "checking_account" in invoke_runs("show", "2")
    assert "The options were the same" in invoke_runs("compare", "1", "2")


def test_list_and_compare_describe_the_default_model_and_its_features():
    summary = make_summary(best_model="svm", default_model="lr")
    used, *unused = summary["selected"]
    summary["models"]["lr"]["features"] = [used]
    record_run(summary, "card")
    record_run(make_summary(), "draft")
    assert f"card creditability lr {summary['models']['lr']['auc']:.3f} 1 1,000" in invoke_runs()
    output = invoke_runs("compare", "1", "2")
    for line in f"{used} 1 1", f"{unused[0]} - 2", "lr * 1":
        assert f"\n{line}" in output


def test_compare_shows_an_edit_to_a_feature_in_the_spec(sample_data):
    for name, edges in {"a": [25], "b": [30]}.items():
        Path("spec.toml").write_text(f"[features.age]\nforce = true\nedges = {edges}")
        path = sample_data / "german_credit.csv"
        finmr.run(path, "creditability", spec="spec.toml", models=["lr"], output=name)
    assert "features_checksum" in invoke_runs("compare", "a", "b")


def test_compare_prints_differences_and_accepts_run_directory():
    record_run(make_summary(), "first")
    Path("other").mkdir()
    Path("other/summary.json").write_text(
        json.dumps(make_summary({"eta": 0.3}, selected=["savings"]))
    )
    output = invoke_runs("compare", "1", "other")
    for line in "eta 0.5 0.3", "checking_account 1 -", "savings - 1", "lr":
        assert f"\n{line}" in output
    assert "max_features" not in output


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (make_summary(), "were the same: their"),
        (make_summary(fingerprint="0"), "inputs differed"),
        (
            make_summary({"drop": ["x"]}, fingerprint="0"),
            "same names and sizes. Fingerprints cannot",
        ),
    ],
)
def test_compare_reports_whether_fingerprints_are_comparable(other, expected):
    record_run(make_summary(), "a")
    record_run(other, "b")
    assert expected in invoke_runs("compare", "1", "2")


def test_database_option_works_before_and_after_subcommand():
    record_run(make_summary(target="\x1b[2Jy"), "run", "other.db")
    output = invoke_runs("--database", "other.db", "show", "1")
    assert output == invoke_runs("show", "1", "--database", "other.db")
    assert "\\x1b[2Jy" in output


@pytest.mark.parametrize(
    ("name", "message"),
    [("2", "no run 2"), ("9" * 30, "no run 9"), ("absent", "not a run"), (".", "damaged")],
)
def test_unreadable_run_raises_error_with_cause(name, message):
    record_run(make_summary(), "run")
    Path("summary.json").write_text('{"format_version": 1}')
    with pytest.raises(FinmrError, match=message):
        invoke_runs("show", name)
