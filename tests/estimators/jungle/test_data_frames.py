import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from finmr.support.errors import FinmrError
from tests.estimators.jungle.factory import create_jungle


@pytest.fixture
def loans():
    rng = np.random.default_rng(0)
    grade = rng.integers(0, 8, 1200)
    frame = pd.DataFrame(
        {
            "id": [f"loan {n}" for n in range(1200)],
            "grade": pd.Series([*"abcdefg", None])[grade].to_numpy(),
            "region": pd.Categorical(rng.integers(0, 5, 1200)),
            "age": pd.array([None, *rng.integers(18, 80, 1199)], dtype="Int64"),
            "term": [pd.NA, 36, 60.0] * 400,
        }
    )
    return frame, np.where((grade % 2 == 1) ^ (rng.random(1200) < 0.05), "bad", "good")


def test_result_is_independent_of_row_order(loans):
    X, y = loans
    expected = create_jungle().fit(X, y).predict_proba(X)
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(len(X))
        shuffled = create_jungle().fit(X.iloc[order], np.asarray(y)[order])
        np.testing.assert_array_equal(shuffled.predict_proba(X), expected)


def test_text_and_categorical_columns(loans):
    frame, y = loans
    before = frame.copy()
    model = create_jungle().fit(frame[:800], y[:800])
    assert roc_auc_score(y[800:], model.predict_proba(frame[800:])[:, 1]) > 0.9
    assert list(model.feature_names_in_) == list(frame)
    assert model.feature_importances_[0] == 0
    assert model.feature_importances_.argmax() == 1
    assert set(model.predict(frame.assign(grade="unseen"))) <= {"bad", "good"}
    recast = frame.astype({"grade": "category", "region": int})
    np.testing.assert_array_equal(model.predict_proba(recast), model.predict_proba(frame))
    pd.testing.assert_frame_equal(frame, before)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame.drop(columns="grade"))
    with pytest.raises(FinmrError, match="text"):
        model.to_arrays()
