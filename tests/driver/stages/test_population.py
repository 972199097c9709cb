import numpy as np
import pandas as pd
import pytest

from finmr import FinmrError


def test_waterfall_accounts_for_every_row(make_table, train_lr):
    table = make_table(3_000).assign(
        term=np.where(np.arange(3_000) % 5, "36 months", "60 months"),
        opened=pd.date_range("2016-01-01", periods=3_000),
    )
    table["default"] = table["default"].map({0: "Fully Paid", 1: "Charged Off"})
    table.loc[::7, "default"] = "Current"
    table.loc[[1, 2_999], "default"] = None
    summary = train_lr(
        table,
        positive="charged off",
        negative="fully paid",
        where="term = 36 AND z > -2",
        time_column="opened",
        outcome_window=12,
        as_of="2024-06-30",
    ).summary
    steps = [
        table["term"] == "36 months",
        table["z"] > -2,
        table["opened"] <= "2023-06-30",
        table["default"].notna(),
        table["default"] != "Current",
    ]
    expected = np.logical_and.accumulate(steps).sum(axis=1).tolist()
    assert [step["remaining_count"] for step in summary["waterfall"]] == expected
    rows = summary["rows"]
    assert rows["train"] + rows["validation"] + rows["test"] == expected[-1]
    assert (rows["rejected"], rows["excluded"]) == (1, 3_000 - expected[-1] - 1)
    assert summary["negative"] == "Fully Paid"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "x > 100"}, r"population is empty.*fails x > 100 \(300\)"),
        ({"where": "x > 'high'"}, "not a number"),
        ({"positive": 1, "negative": 2}, "--negative '2' is not a label"),
        ({"positive": 1, "negative": "1.0"}, "both --positive and --negative"),
        ({"outcome_window": 12}, "need --time-column"),
        ({"outcome_window": 12, "time_column": "z"}, "need dates"),
        ({"test_from": 99, "time_column": "z"}, "no training rows or no test rows"),
    ],
)
def test_invalid_population_is_refused(make_table, train_lr, options, message):
    with pytest.raises(FinmrError, match=message):
        train_lr(make_table(300), **options)


def test_immature_vintages_are_named(make_table, train_lr):
    table = make_table(5_000)
    table["opened"] = pd.Timestamp("2020") + pd.to_timedelta(table.index % 1_825, "D")
    years = table["opened"].dt.year
    table.loc[(years == 2024) & (table.index % 5 > 0), "default"] = 0
    run = train_lr(table, time_column="opened")
    vintages = pd.DataFrame(run.summary["vintages"])
    assert vintages["period"][vintages["is_immature"]].tolist() == ["2024"]
    assert vintages["row_count"].tolist() == table.groupby(years).size().tolist()
    expected_rates = table.groupby(years)["default"].mean().tolist()
    assert vintages["event_rate"].tolist() == pytest.approx(expected_rates)
    assert "immature" in (run.folder / "report.html").read_text()


def test_event_is_the_rarer_label_by_weight(make_table, train_lr):
    table = make_table(1_000, intercept=1.5)
    table["w"] = np.where(table["default"], 1, 250)
    assert train_lr(table, weight="w").summary["positive"] == "1"


def test_rows_of_weight_zero_have_no_effect(make_table, train_lr):
    table, other = make_table(1_000), make_table(1_000, seed=1)
    padded = pd.concat([table.assign(w=1), other.assign(x=-5 * other["x"], w=0)])
    actual, expected = train_lr(padded, weight="w").summary, train_lr(table).summary
    assert actual["excluded"] == {"weight 0": 1_000}
    assert actual["models"] == expected["models"]


def test_grouped_counts_are_refused_and_sample_weights_are_not(make_table, train_lr):
    table = make_table(3_000).round()
    with pytest.raises(FinmrError, match="rows are grouped"):
        train_lr(table.value_counts().rename("w").reset_index(), weight="w")
    assert train_lr(table.assign(w=4 - 3 * table["default"]), weight="w").summary["selected"]


def test_rejected_rows_that_could_be_many_events_stop_the_run(make_table, train_lr):
    table = make_table(4_000, intercept=-5).assign(w=1.0)
    events, non_events = (table.index[table["default"] == label][:25] for label in (1, 0))
    is_event_row, is_non_event_row = table.index.isin(events), table.index.isin(non_events)
    unlabeled = table.assign(default=table["default"].mask(is_event_row))
    for damaged in unlabeled, table.assign(w=table["w"].mask(is_event_row)):
        with pytest.raises(FinmrError, match="25 rejected rows could be events"):
            train_lr(damaged, weight="w")
    with pytest.raises(FinmrError, match=r"pass --max-rejected 0\.\d+ ") as raised:
        train_lr(unlabeled, max_rejected=0.011)
    limit = float(str(raised.value).split("--max-rejected ")[1].split()[0])
    assert limit == pytest.approx(25 / table["default"].sum() / 10, abs=0.001)
    assert train_lr(unlabeled, max_rejected=limit).summary["rows"]["rejected"] == 25
    harmless = table.assign(w=table["w"].mask(is_non_event_row))
    assert train_lr(harmless, weight="w").summary["rows"]["rejected"] == 25


def test_grouped_counts_with_a_mean_column_are_refused(make_table, train_lr):
    grouped = make_table(3_000).round().value_counts().rename("w").reset_index()
    with pytest.raises(FinmrError, match="rows are grouped"):
        train_lr(grouped.assign(mean_balance=grouped.index**1.5), weight="w")


def test_report_and_terminal_state_that_few_test_events_remain(make_table, run_finmr, tmp_path):
    table = make_table(1_000, intercept=-5)
    table.to_csv(tmp_path / "loans.csv", index=False)
    arguments = "--target", "default", "--models", "lr", "-o", tmp_path / "run"
    result = run_finmr("run", tmp_path / "loans.csv", *arguments)
    expected = f"The test rows hold only {round(table['default'].sum() / 5)} events"
    assert expected in result.stdout
    assert expected in (tmp_path / "run" / "report.html").read_text()
