import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

import finmr
from finmr.encoding import sampling
from finmr.linear import cascade
from finmr.models.registry import MODEL_NAMES


@pytest.fixture
def small_sample(monkeypatch):
    """Limit the driver's sample to 1,500 rows of each partition and class."""
    monkeypatch.setattr(sampling, "MAX_CLASS_ROWS", (1_500,) * len(sampling.MAX_CLASS_ROWS))


def test_run_directory_holds_the_summary_and_the_report(full_run):
    summary = json.loads((full_run.folder / "summary.json").read_text())
    rows = summary["rows"]
    assert (rows["read"], rows["rejected"]) == (3_000, 0)
    assert [rows["train"], rows["validation"], rows["test"]] == pytest.approx(
        [1800, 600, 600], abs=5
    )
    assert summary["positive"] == "yes"
    assert "loan_id" in summary["dropped"]
    assert set(summary["selected"][:4]) == {"debt", "age", "purpose", "arrears"}
    assert summary["jobs"] <= 10
    assert tuple(summary["models"]) == MODEL_NAMES
    for model in summary["models"].values():
        assert model["auc"] > 0.6
        assert np.sum(model["confusion"]) == rows["test"]
    by_validation = max(MODEL_NAMES, key=lambda name: summary["models"][name]["validation_auc"])
    assert summary["best_model"] == by_validation
    assert (full_run.folder / "report.html").stat().st_size
    assert not list(full_run.folder.parent.glob(".*"))


def test_selection_returns_only_informative_features(benchmark_loans, train_run):
    summary = train_run(benchmark_loans).summary
    originals = sorted(name.replace("copy", "x") for name in summary["selected"])
    assert originals == ["cat0", "cat1", *(f"x{j}" for j in range(8))]


@pytest.mark.slow
def test_shuffled_labels_give_an_auc_of_one_half(benchmark_loans, train_run):
    labels = np.random.default_rng(0).permutation(benchmark_loans["default"])
    for model in (
        train_run(benchmark_loans.assign(default=labels), models=MODEL_NAMES)
        .summary["models"]
        .values()
    ):
        assert model["auc"] == pytest.approx(0.5, abs=0.03)


@pytest.mark.slow
def test_result_is_independent_of_runner_chunks_and_row_order(
    train_run, assert_same_results, make_loans, tmp_path, small_sample
):
    loans = make_loans(30_000)
    loans.to_csv(tmp_path / "original.csv", index=False)
    loans.sort_values("default").to_csv(tmp_path / "sorted.csv", index=False)
    loans.sample(frac=1, random_state=0).to_csv(tmp_path / "shuffled.csv", index=False)
    expected = train_run(tmp_path / "original.csv", models=["lr", "svm", "jungle"]).summary
    assert expected["jobs"] <= 10
    assert expected["models"]["lr"]["training_rows"] == expected["rows"]["train"]
    assert expected["models"]["jungle"]["training_rows"] < expected["rows"]["train"]
    for name, options in ("sorted", {"runner": "local", "chunks": 3}), ("shuffled", {"chunks": 12}):
        other = train_run(
            tmp_path / f"{name}.csv", models=["lr", "svm", "jungle"], **options
        ).summary
        assert_same_results(expected, other)
        assert other["fingerprint"] == expected["fingerprint"]


def test_result_is_independent_of_column_order_and_part_files(
    full_run, loans, train_run, assert_same_results, tmp_path
):
    (tmp_path / "parts [a]").mkdir()
    loans[:1000].iloc[:, ::-1].to_csv(tmp_path / "parts [a]/0.csv", index=False, sep=";")
    loans[1000:].to_csv(tmp_path / "parts [a]/1.csv.gz", index=False)
    assert_same_results(
        train_run(tmp_path / "parts [a]", models=MODEL_NAMES).summary, full_run.summary
    )


def test_another_seed_gives_another_split(full_run, loans, train_run):
    assert (
        train_run(loans, seed=1).summary["models"]["lr"]["auc"]
        != full_run.summary["models"]["lr"]["auc"]
    )


def test_duplicate_rows_stay_in_one_partition(train_run):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(1500, 6))).assign(default=rng.integers(0, 2, 1500))
    repeated = pd.concat([rows] * 8, ignore_index=True).reset_index(names="loan_id")
    summary = train_run(repeated, models=["jungle", "d1nn"], delta=0.0).summary
    assert summary["rows"]["test"] % 8 == 0
    assert all(model["auc"] < 0.6 for model in summary["models"].values())


@pytest.mark.parametrize("row_count", [5_000, pytest.param(60_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("with_id", [False, True])
def test_few_distinct_rows_are_split_in_proportion(
    train_run, assert_same_results, row_count, with_id
):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 2, (row_count, 3)), columns=["a", "b", "c"])
    probability = 0.05 + 0.4 * table["a"] + 0.2 * table["b"]
    table["default"] = (rng.random(row_count) < probability).astype(int)
    table = table.reset_index(names="id") if with_id else table
    summary = train_run(table).summary
    assert summary["rows"]["test"] == pytest.approx(row_count / 5, rel=0.1)
    assert summary["models"]["lr"]["auc"] == pytest.approx(
        roc_auc_score(table["default"], probability), abs=0.04
    )
    assert_same_results(summary, train_run(table.sort_values("default")).summary)


def test_models_ignore_the_test_rows_and_metrics_match_predict(
    loans, make_loans, train_run, tmp_path
):
    new_loans = make_loans(1_000, seed=9)
    new_loans.to_csv(tmp_path / "test.csv", index=False)
    new_loans.assign(
        debt=-new_loans["debt"], purpose="new", default=new_loans["default"][::-1].array
    ).to_csv(tmp_path / "altered.csv", index=False)
    run, altered_run = (
        train_run(loans, test=tmp_path / name, models=MODEL_NAMES)
        for name in ("test.csv", "altered.csv")
    )
    assert run.summary["rows"]["test"] == 1_000
    assert run.summary["best_model"] == altered_run.summary["best_model"]
    for name, model in run.summary["models"].items():
        path = f"models/{name}.json"
        assert (run.folder / path).read_bytes() == (altered_run.folder / path).read_bytes()
        scores = run.predict(new_loans, name)
        assert model["auc"] == pytest.approx(
            roc_auc_score(new_loans["default"], scores["probability"])
        )
        assert (
            model["confusion"]
            == confusion_matrix(new_loans["default"], scores["prediction"]).tolist()
        )


def test_time_column_puts_the_latest_rows_in_the_test_partition(make_loans, train_run):
    loans = make_loans(6_000)
    months = pd.date_range("2020-01-01", periods=10, freq="MS").repeat(600)
    loans["issued"] = months.strftime("%b-%Y")
    loans.loc[4_800:, "debt"] += 1_500
    summary = train_run(loans.sample(frac=1, random_state=0), time_column="issued").summary
    assert (summary["rows"]["test"], summary["test_from"]) == (1_200, "2020-09-01")
    assert "issued" not in summary["selected"]
    test_periods = [period for period in summary["periods"] if period["part"] == "test"]
    assert [period["period"] for period in test_periods] == ["2020-09", "2020-10"]
    assert (
        min(p["psi"] for p in test_periods) > 0.25 > max(p["psi"] for p in summary["periods"][:8])
    )
    assert summary["drift"]["features"]["debt"] > 1 > 0.1 > summary["drift"]["features"]["age"]


@pytest.mark.slow
def test_weights_correct_for_undersampling(make_loans, train_run):
    loans, new_loans = make_loans(30_000), make_loans(5_000, seed=1)
    undersampled = loans[(loans["default"] == "yes") | (loans.index % 4 == 0)]
    undersampled = undersampled.assign(w=np.where(undersampled["default"] == "yes", 1, 4))
    run = train_run(undersampled, weight="w", positive="yes", models=MODEL_NAMES)
    assert "w" not in run.summary["selected"]
    event_rate = (new_loans["default"] == "yes").mean()
    assert run.summary["risk_share"]["test"] == pytest.approx(event_rate, abs=0.02)
    for name in MODEL_NAMES:
        assert run.predict(new_loans, name)["probability"].mean() == pytest.approx(
            event_rate, abs=0.02
        )
    rescaled = train_run(
        undersampled.assign(w=undersampled["w"] / 1000), weight="w", positive="yes"
    ).summary
    assert rescaled["models"]["lr"]["coefficients"] == pytest.approx(
        run.summary["models"]["lr"]["coefficients"]
    )


@pytest.mark.slow
def test_sampling_does_not_bias_probabilities(make_loans, train_run, small_sample):
    run, new_loans = train_run(make_loans(60_000), models=MODEL_NAMES), make_loans(20_000, seed=1)
    assert run.summary["evaluation"]["test_rows"] == 3_000
    for name in MODEL_NAMES:
        probability = run.predict(new_loans, name)["probability"]
        quintiles = pd.qcut(probability.rank(method="first"), 5)
        errors = (
            ((new_loans["default"] == "yes") - probability).groupby(quintiles, observed=True).mean()
        )
        assert errors.abs().max() < 0.05, name


@pytest.mark.parametrize("options", [{"solver": "gd"}, {"transform": "linear"}, {"paper": True}])
def test_other_solvers_and_transforms_reach_the_default_auc(
    make_loans, train_run, small_sample, options
):
    loans = make_loans(12_000)
    expected, actual = (train_run(loans, **case).summary["models"] for case in ({}, options))
    for name in "lr", "svm":
        assert actual[name]["auc"] == pytest.approx(expected[name]["auc"], abs=0.01)


def test_select_command_numbers_its_default_output_and_trains_no_model(
    run_finmr, loans_csv, tmp_path
):
    (tmp_path / "runs/loans/models").mkdir(parents=True)
    run_finmr("select", loans_csv, "--target", "default", "--drop", "age", cwd=tmp_path)
    summary = finmr.load(tmp_path / "runs/loans-2").summary
    assert "models" not in summary
    assert {"debt", "age"} & set(summary["selected"]) == {"debt"}


def test_paper_option_uses_the_published_jungle_settings(loans, train_run):
    model = train_run(loans[:600], paper=True, models=["jungle"], max_rounds=2).get_model()
    assert len(model.predictor.jungle.graph.roots) == 8


def test_paper_svm_refuses_a_table_above_its_row_limit(loans, train_run, monkeypatch):
    monkeypatch.setattr(cascade, "MAX_ROW_COUNT", 2_999)
    with pytest.raises(finmr.FinmrError, match="3,000 rows, and the SVM of --paper takes at most"):
        train_run(loans, paper=True)


@pytest.mark.slow
def test_informative_features_are_found_among_1000_columns(train_run):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(4_000, 1_000)).round(2)).add_prefix("c")
    table["default"] = (table["c7"] + table["c777"] + rng.logistic(size=4_000) > 1).astype(int)
    summary = train_run(table).summary
    assert set(summary["selected"][:2]) == {"c7", "c777"}
    assert len(summary["selected"]) + len(summary["dropped"]) == 1_000
    assert summary["jobs"] <= 10


@pytest.mark.slow
def test_event_rate_of_one_in_1000_with_a_string_identifier(train_run):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200_000)
    table = pd.DataFrame({"x": x, "ref": [f"r{n}" for n in range(len(x))]})
    summary = train_run(
        table.assign(default=1.5 * x + rng.logistic(size=len(x)) > 8), models=MODEL_NAMES
    ).summary
    assert list(summary["dropped"]) == ["ref"]
    assert summary["models"]["lr"]["auc"] > 0.78


@pytest.mark.parametrize("transform", ["woe", "linear"])
def test_separable_classes_with_infinite_and_large_values(train_run, transform):
    rng = np.random.default_rng(0)
    x = rng.normal(size=2_000)
    x += np.sign(x)
    x[:20] *= np.inf
    table = pd.DataFrame({"huge": 1e15 + 1e4 * x, "default": x > 0})
    for name, model in (
        train_run(table, transform=transform, models=MODEL_NAMES, use=["huge"])
        .summary["models"]
        .items()
    ):
        assert model["auc"] > 0.99, name


def test_new_cell_types_in_the_last_chunk_reject_no_row(make_loans, train_run, tmp_path):
    loans = make_loans(20_000).astype({"age": object})
    loans.loc[19_998:, ["age", "purpose"]] = [[33.5, "yacht"], ["unknown", "yacht"]]
    loans.to_csv(tmp_path / "late.csv", index=False)
    summary = train_run(tmp_path / "late.csv", chunks=5).summary
    age = next(feature for feature in summary["features"] if feature["name"] == "age")
    assert (summary["rows"]["rejected"], age["text_cells"], age["missing_share"]) == (0, 1, 0)
