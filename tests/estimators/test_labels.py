import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from finmr import D1NNClassifier, RatingKNN, SubmodularSelector, WeightedDecisionJungle

X = np.random.default_rng(0).normal(size=(300, 3)).round(1)
IS_EVENT = pd.Series(X[:, 0] > 0)
LABELS = {
    "text": IS_EVENT.map({True: "bad", False: "good"}),
    "category": IS_EVENT.map({True: "bad", False: "good"}).astype("category"),
    "booleans as objects": IS_EVENT.astype(object),
    "numbers as objects": (IS_EVENT * 7 - 1).astype(object),
    "nullable": IS_EVENT.astype("Int64"),
}


@pytest.mark.parametrize("label_type", LABELS)
@pytest.mark.parametrize(
    "model", [D1NNClassifier(), RatingKNN(), WeightedDecisionJungle(random_state=0)], ids=repr
)
def test_predict_returns_labels_of_the_training_type(model, label_type):
    pipeline = make_pipeline(SubmodularSelector(), model).fit(X, LABELS[label_type])
    assert pipeline.predict(X).tolist() == LABELS[label_type].tolist()
