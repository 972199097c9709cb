import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as oracle
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from finmr.compare.candidates import select_candidates
from finmr.compare.cross_validation import compute_metrics, cross_validate
from finmr.compare.experiment import plan_experiment
from finmr.estimators.neighbours.d1nn import D1NNClassifier


def run_models(experiment, *names, event_class=None):
    return cross_validate(experiment, select_candidates(names, 100, 4, 5)[0], event_class)


def compute_expected_metrics(frame, y, weights, is_test):
    model = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), LogisticRegression())
    training_weights = weights[~is_test] / weights[~is_test].mean()
    model.fit(frame[~is_test], y[~is_test], logisticregression__sample_weight=training_weights)
    scores, actual = model.predict_proba(frame[is_test]), y[is_test]
    indicators, predicted = np.eye(scores.shape[1])[actual], scores.argmax(1)
    options = {"sample_weight": weights[is_test]}
    macro = oracle.precision_recall_fscore_support(
        actual, predicted, average="macro", zero_division=0, **options
    )
    return {
        "auc": oracle.roc_auc_score(indicators, scores, **options),
        "average_precision": oracle.average_precision_score(indicators, scores, **options),
        "accuracy": oracle.accuracy_score(actual, predicted, **options),
        **dict(zip(["precision", "recall", "f1"], macro, strict=False)),
    }


@pytest.mark.parametrize(("class_count", "is_weighted"), [(2, False), (3, False), (2, True)])
def test_metrics_match_scikit_learn_on_the_same_folds(make_noise, class_count, is_weighted):
    frame = make_noise(300)
    y = (frame[0] + make_noise(300, 1)[0] + 0.5).clip(0, class_count - 1).astype(int).to_numpy()
    frame = frame.mask(make_noise(300, 2) > 1)
    weights = np.random.default_rng(0).uniform(1, 1000, 300) if is_weighted else np.ones(300)
    experiment = plan_experiment(frame, y, 3, weights=weights if is_weighted else None)
    fold_indices = experiment.fold_indices[np.argsort(experiment.row_indices)]
    expected = pd.DataFrame(
        compute_expected_metrics(frame, y, weights, fold_indices == index) for index in range(3)
    )
    (result,) = run_models(experiment, "lr")
    for name, values in expected.items():
        assert result.mean[name] == pytest.approx(values.mean())
        assert result.deviation[name] == pytest.approx(values.std())


def test_event_metrics_describe_the_event_class_alone():
    scores = np.linspace(0.545, 0, 100)
    labels = 1 - np.isin(np.arange(100), [3, 4, 20, 50])
    actual = compute_metrics(labels, np.c_[scores, 1 - scores], event_class=0)
    assert actual["event_recall"] == 0.25
    assert actual["top_decile_recall"] == pytest.approx(0.5)
    assert actual["average_precision"] == pytest.approx(
        oracle.average_precision_score(labels == 0, scores)
    )


def test_leave_one_out_matches_d1nn_loo_predict(make_noise):
    frame = make_noise(40)
    y = (frame[0] + frame[3] > 0).to_numpy()
    (result,) = run_models(plan_experiment(frame, y, None), "d1nn")
    assert result.mean["accuracy"] == np.mean(D1NNClassifier().fit(frame, y).loo_predict() == y)


def test_noise_scores_at_chance_despite_smote_duplicates_and_categories(make_noise):
    rng = np.random.default_rng(0)
    frame = make_noise(500).assign(branch=rng.integers(0, 80, 500).astype(str))
    y = rng.random(500) < 0.2
    experiment = plan_experiment(pd.concat([frame] * 3), np.tile(y, 3), 3, smote=True)
    assert experiment.uses_smote
    for result in run_models(experiment, "1nn", "nb"):
        assert result.mean["auc"] == pytest.approx(0.5, abs=0.08)
