import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats.contingency import association
from sklearn.metrics import roc_auc_score

import finmr


def make_table(row_count, seed):
    rng = np.random.default_rng(seed)
    is_female, (debt, hidden) = rng.random(row_count) < 0.5, rng.normal(size=(2, row_count))
    is_part_time = rng.random(row_count) < np.where(is_female, 0.7, 0.1)
    log_odds = debt + hidden + is_part_time - 2
    return pd.DataFrame(
        {
            "debt": debt.round(7),
            "contract": np.where(is_part_time, "part time", "full time"),
            "cohort": np.where(is_female, "f", "m"),
            "channel": rng.choice([1, 2, 3], row_count),
            "amount": rng.integers(10, 500, row_count) * 100,
            "bureau": np.where(rng.random(row_count) < 0.05, np.nan, (600 - 30 * log_odds).round()),
            "default": (rng.random(row_count) < expit(log_odds)).astype(int),
        }
    )


@pytest.fixture(scope="module")
def train_model(tmp_path_factory):
    def start_training(row_count=6_000, **options):
        output = tmp_path_factory.mktemp("review") / "run"
        options = {"output": output, "models": ["lr"], "drop": ["bureau"], **options}
        return finmr.run(make_table(row_count, 0), "default", test=make_table(3_000, 1), **options)

    return start_training


@pytest.fixture(scope="module")
def run(train_model):
    economics = {"exposure": "amount", "loss_rate": 0.45, "margin": 0.1}
    groups = {"segment": "channel", "protected": ["cohort"]}
    return train_model(benchmark="bureau", approval_rate=0.7, **economics, **groups)


@pytest.fixture(scope="module")
def scored(run):
    table = make_table(3_000, 1)
    return table.join(run.predict(table))


def test_strategy_equals_a_direct_computation(run, scored):
    strategy = run.tables["strategy"]
    assert strategy.query("is_stored")["approval_rate"].item() == pytest.approx(0.7, abs=0.04)
    assert len(strategy) > 10
    for row in strategy.itertuples():
        approved = scored[scored["probability"] < row.cutoff]
        assert row.approval_rate == pytest.approx(len(approved) / len(scored))
        assert row.bad_rate == pytest.approx(approved["default"].mean())
        declined_fraction = 1 - approved["default"].sum() / scored["default"].sum()
        assert row.declined_event_fraction == pytest.approx(declined_fraction)
        assert row.expected_loss == pytest.approx(
            0.45 * approved["amount"] @ approved["probability"]
        )
        assert row.profit == pytest.approx(approved["amount"] @ (0.1 - 0.55 * approved["default"]))


def test_a_stored_cutoff_decides_the_prediction(train_model):
    scores = train_model(1_000, cutoff=0.1).predict(make_table(200, 2))
    assert (scores["prediction"] == (scores["probability"] >= 0.1)).all()


def test_segments_equal_a_direct_computation(run, scored):
    segments = run.tables["segments"].set_index("label")
    assert len(segments) == 3
    for channel, rows in scored.groupby("channel"):
        actual = segments.loc[str(channel)]
        assert actual["event_count"] == rows["default"].sum()
        assert actual["auc"] == pytest.approx(roc_auc_score(rows["default"], rows["probability"]))


def test_a_protected_column_is_reviewed_and_never_read(run, scored):
    assert "cohort" not in run.summary["selected"]
    approval_rates = 1 - scored.groupby("cohort")["prediction"].mean()
    actual = run.tables["protected"].set_index("label")["adverse_impact_ratio"]
    assert actual.to_dict() == pytest.approx((approval_rates / approval_rates.max()).to_dict())
    expected = association(pd.crosstab(scored["cohort"], scored["contract"]))
    proxies = run.summary["protected"]["cohort"]["proxies"]
    assert proxies == pytest.approx({"contract": expected}, abs=0.03)


def test_a_benchmark_column_is_compared_on_the_same_loans(run, scored):
    actual, rows = run.summary["benchmark"], scored.dropna()
    assert actual["auc"] == pytest.approx(roc_auc_score(rows["default"], -rows["bureau"]))
    assert actual["model_auc"] == pytest.approx(roc_auc_score(rows["default"], rows["probability"]))
    assert "The benchmark is significantly better" in (run.folder / "report.html").read_text()
    for row in run.tables["swap_sets"].itertuples():
        assert row.swap_in_count == pytest.approx(row.swap_out_count)
        extra_events = row.swap_in_count * (row.swap_in_bad_rate - row.swap_out_bad_rate)
        rate_difference = row.model_bad_rate - row.benchmark_bad_rate
        assert extra_events == pytest.approx(rate_difference * row.approval_rate * len(rows))


def test_an_earlier_run_is_a_benchmark(run, train_model):
    actual = train_model(300, benchmark=run.folder).summary["benchmark"]
    assert actual["auc"] == pytest.approx(run.summary["models"]["lr"]["auc"])


def test_review_tables_hold_the_scorecard_evidence(run):
    bins, partitions = run.tables["bins"], run.tables["partitions"].set_index("partition")
    assert set(bins.groupby("feature")["row_count"].sum()) == {partitions.loc["train", "row_count"]}
    assert partitions.loc["test", "gini"] == run.summary["models"]["lr"]["gini"]
    assert list(run.tables["coefficients"]["feature"]) == run.summary["models"]["lr"]["features"]
