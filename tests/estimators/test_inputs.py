import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import finmr

ROW_COUNT = 600
LEVELS = np.random.default_rng(0).integers(8, size=ROW_COUNT)
LABELS = (LEVELS >= 4) ^ (np.arange(ROW_COUNT) % 20 == 0)
DATES = pd.Series(pd.Timestamp("2021-01-20") + pd.to_timedelta(LEVELS * 40, "D"))
STRINGS = pd.Series(np.array(list("cahfbgde"))[LEVELS])
COLUMNS = {
    "object": STRINGS.astype(object),
    "string": STRINGS.astype("string"),
    "arrow string": STRINGS.astype(pd.ArrowDtype(pa.string())),
    "category": STRINGS.astype("category"),
    "integer category": pd.Series(LEVELS).astype("category"),
    "interval": pd.Series(pd.cut(LEVELS, 8)),
    "nullable integer": pd.Series(LEVELS, dtype="Int64"),
    "arrow float": pd.Series(LEVELS, dtype="float64[pyarrow]"),
    "nullable boolean": pd.Series(LEVELS >= 4, dtype="boolean"),
    "decimal": pd.Series(map(Decimal, LEVELS.tolist())),
    "sparse": pd.Series(LEVELS, dtype=pd.SparseDtype(float)),
    "percent text": pd.Series([f"{level}.5%" for level in LEVELS]),
    "datetime": DATES,
    "zoned datetime": DATES.dt.tz_localize("Europe/Berlin"),
    "date objects": DATES.dt.date,
    "arrow date": DATES.astype(pd.ArrowDtype(pa.date32())),
    "date text": DATES.dt.strftime("%d/%m/%Y"),
    "period": DATES.dt.to_period("M"),
    "timedelta": DATES - DATES.min(),
}


@pytest.mark.parametrize("dtype", COLUMNS)
def test_every_dtype_with_missing_values_remains_predictive(create_classifier, dtype):
    frame = COLUMNS[dtype].where(np.arange(ROW_COUNT) % 31 > 0).to_frame("x")
    model = create_classifier().fit(frame[:400], LABELS[:400])
    assert roc_auc_score(LABELS[400:], model.predict_proba(frame[400:])[:, 1]) > 0.9


@pytest.fixture
def mixed_frame():
    amounts = np.random.default_rng(1).normal(size=ROW_COUNT).round(2)
    amounts[::9], amounts[::50] = np.nan, np.inf
    ids = [f"L{index}" for index in range(ROW_COUNT)]
    return pd.DataFrame({"id": ids, "grade": STRINGS, "opened": DATES, "amount": amounts})


def test_frame_libraries_and_column_labels_give_equal_results(create_classifier, mixed_frame):
    original = mixed_frame.copy()
    model = create_classifier().fit(mixed_frame, LABELS)
    expected = model.predict_proba(mixed_frame)
    pd.testing.assert_frame_equal(mixed_frame, original)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict_proba(original), expected
    )
    for table in (
        pl.from_pandas(mixed_frame),
        pa.table(mixed_frame),
        mixed_frame.set_axis(range(4), axis=1),
        mixed_frame.set_axis([0, "grade", 2, "amount"], axis=1),
        mixed_frame.to_numpy(),
    ):
        actual = create_classifier().fit(table, pl.Series(LABELS)).predict_proba(table)
        np.testing.assert_array_equal(actual, expected)


def test_selector_output_feeds_each_classifier(create_classifier, mixed_frame):
    for output in "default", "pandas":
        selector = finmr.SubmodularSelector().set_output(transform=output)
        pipeline = make_pipeline(selector, create_classifier()).fit(mixed_frame[:400], LABELS[:400])
        assert pipeline.score(mixed_frame[400:], LABELS[400:]) > 0.85


def test_numbers_as_text_are_read_and_other_text_is_rejected(create_classifier):
    frame = pd.DataFrame({"x": LEVELS})
    model = create_classifier().fit(frame, LABELS)
    np.testing.assert_array_equal(model.predict(frame.astype(str)), model.predict(frame))
    with pytest.raises(finmr.FinmrError, match="'x' held numbers"):
        model.predict(STRINGS.to_frame("x"))


def test_leave_one_out_rejects_a_supervised_encoding():
    model = finmr.D1NNClassifier().fit(STRINGS.to_frame("x"), LABELS)
    with pytest.raises(finmr.FinmrError, match="cross_val_predict"):
        model.loo_proba()
