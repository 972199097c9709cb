import numpy as np
import pytest

from finmr.encoding.screening.procedure import screen_with_labels
from finmr.spec.exclusions import DropReason

ROW_COUNT = 2_000


@pytest.fixture
def is_event(rng):
    return rng.random(ROW_COUNT) < 0.15


@pytest.fixture
def amounts(rng):
    return rng.gamma(2, 400, ROW_COUNT).round(2)


def list_leaks(screening):
    return {n for n, e in screening.exclusions.items() if e.reason == DropReason.AFTER_OUTCOME}


def test_columns_that_reveal_the_outcome_are_excluded(screen_table, rng, is_event, amounts):
    is_revealed = is_event & (rng.random(ROW_COUNT) < 0.2)
    table = {
        "zero": amounts * is_revealed,
        "missing": np.where(is_revealed, amounts, np.nan),
        "flag": np.where(is_revealed | (np.arange(ROW_COUNT) < 2), "Y", "N"),
        "non_events": amounts * ~is_event,
        "days": rng.integers(90, size=ROW_COUNT) + 90 * is_event,
        "status": 2 * is_event + rng.integers(2, size=ROW_COUNT),
        "level": np.array(list("ACBD"))[2 * is_event + rng.integers(2, size=ROW_COUNT)],
    }
    assert list_leaks(screen_table(table, is_event)) == set(table)
    assert list(screen_table(table, is_event, use=["days"]).schemas) == ["days"]


def test_strong_features_and_behavioural_columns_are_kept(screen_table, rng, is_event, amounts):
    limit = 100 * rng.integers(5, 50, ROW_COUNT)
    table = {
        "score": rng.normal(2.5 * is_event),
        "overdue": amounts * (rng.random(ROW_COUNT) < np.where(is_event, 0.6, 0.04)),
        "guaranteed": ~is_event & (rng.random(ROW_COUNT) < 0.4),
        "limit": limit,
        "balance": np.minimum(amounts * (1 + is_event), limit),
        "last_payment": rng.permutation(amounts),
        "rare_level": [f"L{index}" for index in rng.integers(700, size=ROW_COUNT)],
    }
    assert screen_table(table, is_event).exclusions == {}


def test_only_training_rows_decide(screen_table, is_event, amounts):
    rows, is_first_half = np.arange(ROW_COUNT), np.arange(ROW_COUNT) < ROW_COUNT // 2
    screening = screen_table({"x": amounts * (is_event | is_first_half)})
    for is_training, expected in (is_first_half, set()), (~is_first_half, {"x"}):
        actual = screen_with_labels(screening, rows[is_training], is_event[is_training])
        assert list_leaks(actual) == expected


def test_snapshot_excludes_servicing_columns_by_name(screen_table, rng, is_event, amounts):
    servicing = ["current_balance", "totalPayments", "Restschuld", "installments_paid", "已还本金"]
    valid = ["monthly_payment", "down_payment", "revol_bal", "original_balance", "income"]
    table = {name: rng.permutation(amounts) for name in servicing + valid}
    assert list_leaks(screen_table(table | {"label": is_event}, is_event)) == {"label"}
    assert list_leaks(screen_table(table | {"x": amounts * is_event}, is_event)) == {
        "x",
        *servicing,
    }


def test_dropped_leak_still_shows_the_snapshot(screen_table, rng, is_event, amounts):
    table = {"x": amounts * is_event, "balance": rng.permutation(amounts), "income": amounts}
    screening = screen_table(table, is_event, drop=["x"])
    assert (list(screening.exclusions), list(screening.schemas)) == (["balance"], ["income"])


def test_last_payment_date_shows_a_snapshot_and_maturity_does_not(
    screen_table, rng, is_event, amounts
):
    issued = np.datetime64("2020-01-01") + rng.integers(700, size=ROW_COUNT).astype(
        "timedelta64[D]"
    )
    later = issued + rng.choice([365, 730, 1_095], ROW_COUNT).astype("timedelta64[D]")
    table = {"issue_date": issued, "balance": amounts}
    assert list_leaks(screen_table(table | {"maturity_date": later}, is_event)) == set()
    screening = screen_table(table | {"last_payment_date": later}, is_event)
    assert list_leaks(screening) == {"balance", "last_payment_date"}


@pytest.mark.parametrize("has_open_loans", [False, True])
def test_repayments_are_excluded_under_any_name(screen_table, rng, is_event, has_open_loans):
    principal = 25 * rng.integers(40, 1_400, ROW_COUNT)
    is_open = is_event | (has_open_loans & (rng.random(ROW_COUNT) < 0.4))
    repaid = (principal * np.where(is_open, rng.uniform(0, 0.8, ROW_COUNT), 1)).round(2)
    interest = (principal * rng.uniform(0.02, 0.2, ROW_COUNT)).round(2)
    leaks = {"a": repaid, "b": interest, "c": (repaid + interest).round(2)}
    valid = {
        "d": principal,
        "e": principal - 25 * (rng.random(ROW_COUNT) < 0.1),
        "f": (principal / 30).round(2),
        "g": (principal * rng.uniform(0.9, 1.8, ROW_COUNT) * (1 - 0.1 * is_event)).round(),
    }
    assert list_leaks(screen_table(leaks | valid, is_event)) == set(leaks)


def test_a_score_may_determine_one_of_several_ratings(screen_table, rng, amounts):
    score = rng.normal(size=ROW_COUNT)
    ratings = np.digitize(score, [-1, 0, 1])
    table = {"score": score, "x": amounts * (ratings == 3)}
    assert list_leaks(screen_table(table, ratings)) == {"x"}


def test_levels_and_ranges_that_only_events_have_are_excluded(screen_table, rng, is_event):
    is_revealed = is_event & (rng.random(ROW_COUNT) < 0.4)
    days = rng.integers(60, size=ROW_COUNT)
    table = {
        "state": np.where(is_revealed, "sold", rng.choice(["open", "closed"], ROW_COUNT)),
        "days": np.where(is_revealed, 91 + 5 * days, days),
        "measurement": (days + rng.random(ROW_COUNT)) * (1 + is_event),
        "strong": (rng.normal(size=ROW_COUNT) + 2.5 * is_event).round(3),
        "strong_band": np.char.add(
            "band", (rng.normal(size=ROW_COUNT) + 2 * is_event).round().astype(str)
        ),
    }
    assert list_leaks(screen_table(table, is_event)) == {"state", "days"}
