import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from statsmodels.stats.outliers_influence import variance_inflation_factor

import finmr
from finmr.driver.stages import training
from finmr.encoding.features import encode_features
from finmr.tables.column import Column


def add_labels(table, log_odds, seed=1):
    return table.assign(default=np.random.default_rng(seed).random(len(table)) < expit(log_odds))


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    first, second, third = rng.normal(size=(3, 12_000)).round(3)
    months = np.where(rng.random(12_000) < 0.1, -8, rng.integers(0, 100, 12_000))
    table = pd.DataFrame(
        {
            "debt": first,
            # It predicts the event alone, and the opposite once `debt` is known.
            "suppressor": first + 0.7 * third,
            "age": np.where(rng.random(12_000) < 0.1, np.nan, second),
            "months": months,
        }
    )
    month_effects = np.where(months < 0, -2, 0.7 - months / 70)
    return add_labels(table, 1.5 * first - 0.4 * third + 0.5 * second**2 + month_effects - 2.5)


@pytest.fixture(scope="module")
def run(table, tmp_path_factory):
    output = tmp_path_factory.mktemp("scorecard") / "run"
    return finmr.run(table, "default", output=output, models=["lr"])


def get_bins_of_rows(run, table):
    """For each feature, the summary's entry of each row's bin."""
    model = run.get_model("lr")
    columns = {name: Column(table[name].to_numpy(float)) for name in model.columns}
    codes, _ = encode_features(model.features, columns, with_values=False)
    entries = {}
    for binned, row, labels in zip(model.binned_features, codes, model.bin_labels, strict=True):
        by_label = pd.DataFrame(run.summary["models"]["lr"]["bins"][binned.name]).set_index("label")
        entries[binned.name] = by_label.loc[np.array(labels)[binned.bin_by_code[row]]]
    return entries


def test_bins_are_few_large_and_monotone_or_turn_once(run):
    entry = run.summary["models"]["lr"]
    turn_counts = {}
    for name, bins in entry["bins"].items():
        ranges = pd.DataFrame(bins).query("type == 'range'")
        assert 2 <= len(ranges) <= 8
        is_large = ranges["row_count"] >= 0.05 * entry["training_rows"]
        assert (is_large | (ranges["event_count"] >= 30)).all()
        signs = np.sign(np.diff(ranges["event_count"] / ranges["row_count"]))
        assert (signs * np.diff(ranges["points"]) <= 0).all()
        turn_counts[name] = np.count_nonzero(np.diff(signs))
    assert turn_counts == {"debt": 0, "age": 1, "months": 0}
    assert ("-8", "special") in [(b["label"], b["type"]) for b in entry["bins"]["months"]]


def test_a_coefficient_against_its_evidence_is_excluded(run):
    assert "the wrong sign" in run.summary["models"]["lr"]["excluded"]["suppressor"]


def test_whole_points_give_the_probability_and_the_decision(run, table):
    scorecard, scores = run.scorecard(), run.predict(table)
    points = [bins["points"].to_numpy() for bins in get_bins_of_rows(run, table).values()]
    total = scorecard["base_points"] + np.sum(points, 0)
    assert (np.mod([total, *points], 1) == 0).all()
    np.testing.assert_allclose(scores["probability"], 1 / (1 + 50 * 2 ** ((total - 600) / 20)))
    assert (scores["prediction"] == (total <= scorecard["cutoff_points"])).all()


def test_reason_names_the_bin_and_never_the_lowest_risk_bin(run, table):
    scores = run.predict(table, reasons=3)
    for name, bins in get_bins_of_rows(run, table).items():
        for rank in 1, 2, 3:
            is_reason = (scores[f"reason_{rank}"] == name).to_numpy()
            assert (bins["woe"][is_reason] > 0).all()
            expected = [f"{name}: {label}" for label in bins.index[is_reason]]
            assert scores[f"reason_{rank}_text"][is_reason].tolist() == expected
    assert (scores["reason_2"] != "").any()


def test_coefficient_statistics_equal_those_of_statsmodels(table, train_run, monkeypatch):
    datasets = []
    monkeypatch.setattr(
        training,
        "TrainedModel",
        lambda *x, cls=training.TrainedModel: datasets.append(x[1]) or cls(*x),
    )
    summary = train_run(table, models=["lr"], l2=1e-9).summary["models"]["lr"]
    (data,) = datasets
    inputs = sm.add_constant(
        np.transpose(list(map(np.take, data.woe_by_code, data.rows.codes, strict=True)))
    )
    oracle = sm.GLM(
        data.rows.is_event, inputs, sm.families.Binomial(), freq_weights=data.rows.weights
    ).fit()
    actual = pd.DataFrame(summary["coefficient_statistics"]).T
    np.testing.assert_allclose(actual["coefficient"], oracle.params[1:], rtol=1e-4)
    np.testing.assert_allclose(actual["standard_error"], oracle.bse[1:], rtol=1e-4)
    np.testing.assert_allclose(actual["p_value"], oracle.pvalues[1:], rtol=0.05, atol=1e-300)
    vifs = [variance_inflation_factor(inputs, index) for index in range(1, inputs.shape[1])]
    np.testing.assert_allclose(actual["vif"], vifs, rtol=1e-3)


def test_a_rare_tail_gets_about_its_true_probability(train_run):
    table = pd.DataFrame(
        np.random.default_rng(2).normal(size=(200_000, 2)).round(3), columns=["x", "z"]
    )
    log_odds = 1.7 * table["x"] - 0.6 * table["z"] - 6.5
    run = train_run(add_labels(table, log_odds), models=["lr", "additive"])
    tail = table[table["x"] > 3]
    for name, max_ratio in ("lr", 2), ("additive", 1.3):
        ratio = run.predict(tail, name)["probability"].mean() / expit(log_odds[tail.index]).mean()
        assert 1 / max_ratio < ratio < max_ratio
