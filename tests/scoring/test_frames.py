import numpy as np
import pandas as pd
import pytest

from finmr import FinmrError
from finmr.models.registry import MODEL_NAMES


@pytest.mark.parametrize("model", MODEL_NAMES)
def test_reasons_name_the_largest_contributions(full_run, model):
    loans = pd.DataFrame(
        {"debt": [9e3, 5e3, 2e3], "age": [50, 18, 79], "purpose": "Home", "arrears": 0}
    ).assign(noise=np.nan)
    reasons = full_run.predict(loans, model, reasons=2)
    assert reasons["reason_1"][0] == "debt"
    if model in ("lr", "svm"):
        assert reasons["reason_1"].tolist() == ["debt", "age", ""]


def test_drift_names_the_shifted_feature(full_run, new_loans):
    unshifted = full_run.predict(new_loans).attrs["summary"]["drift"]
    shifted = full_run.predict(new_loans.assign(debt=new_loans["debt"] + 1_500)).attrs["summary"][
        "drift"
    ]
    assert max(unshifted["score"], *unshifted["features"].values()) < 0.1
    assert min(shifted["score"], shifted["features"]["debt"]) > 0.25 > shifted["features"]["age"]


@pytest.mark.parametrize("dtype", [int, bool])
def test_predictions_have_the_dtype_of_the_labels(loans, train_run, dtype):
    table = loans.assign(default=(loans["default"] == "yes").astype(dtype))
    run = train_run(table[:2_000], test=table[2_000:])
    is_correct = run.predict(table[2_000:], "lr")["prediction"] == table["default"][2_000:]
    assert is_correct.mean() == pytest.approx(run.summary["models"]["lr"]["accuracy"])


def test_ambiguous_date_order_raises_an_error_naming_the_option(loans, train_run):
    days = np.datetime64("2020-01-01") + (loans["debt"] // 20).astype(int).to_numpy()
    dated = loans.assign(debt=np.datetime_as_string(days))
    run, day_first = (
        train_run(dated, use="debt"),
        dated.assign(debt=pd.to_datetime(days).strftime("%d/%m/%Y")),
    )
    with pytest.raises(FinmrError, match="--dates"):
        run.predict(day_first.assign(debt="01/02/2020"))
    pd.testing.assert_frame_equal(run.predict(day_first), run.predict(dated))
    pd.testing.assert_frame_equal(run.predict(day_first, dates="dmy"), run.predict(dated))


def test_recoded_category_is_refused_and_a_new_level_is_not(loans, train_run):
    run = train_run(loans, models=["lr"])
    with pytest.raises(FinmrError, match="'purpose' holds values such as"):
        run.predict(loans.assign(purpose="code " + loans["purpose"]))
    summary = run.predict(loans.assign(purpose="boat")).attrs["summary"]
    assert summary["odd_cells"]["purpose"]["unseen"] == len(loans)
