"""The jungle, D1-NN and kNN in a run: unseen values, weights and imports."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import finmr
from finmr.encoding.encoded_batch import EncodedBatch
from finmr.models.neighbours import _select_references

MODEL_NAMES = ["jungle", "d1nn", "knn"]


@pytest.fixture(scope="module")
def complete_loans():
    """No value of either feature has average risk, and none is missing."""
    rng = np.random.default_rng(0)
    flag, amount = rng.random(2500) < 0.3, rng.normal(size=2500).round(2)
    is_event = rng.logistic(size=2500) < 2.5 * flag + 2 * (amount > 0.5) - 3.5
    return pd.DataFrame({"kind": np.where(flag, "a", "b"), "amount": amount, "bad": is_event})


@pytest.fixture(scope="module")
def run_directory(complete_loans, tmp_path_factory):
    output = tmp_path_factory.mktemp("nonlinear") / "run"
    return finmr.run(complete_loans, "bad", output=output, models=MODEL_NAMES).folder


@pytest.mark.parametrize("model", MODEL_NAMES)
def test_unseen_values_score_as_average_risk(complete_loans, run_directory, model):
    queries = pd.DataFrame({"kind": [None, "new", "a", None], "amount": [None, None, None, 1.0]})
    loans = complete_loans
    expected = [loans.bad.mean()] * 2 + [
        loans.bad[loans.kind == "a"].mean(),
        loans.bad[loans.amount > 0.5].mean(),
    ]
    actual = finmr.load(run_directory).predict(queries, model).probability
    assert actual.tolist() == pytest.approx(expected, rel=0.3)


def test_references_follow_the_weights_within_each_class():
    segments, is_event = (
        np.random.default_rng(0).integers(3, size=30_000),
        np.arange(30_000) % 10 == 0,
    )
    rows = EncodedBatch(
        segments[None],
        is_event,
        np.zeros(30_000, np.uint8),
        sample_weight=np.array([0, 1, 9.0])[segments],
        frequencies=np.ones(30_000, int),
    )
    references = _select_references(rows)
    for label in False, True:
        counts = np.bincount(references.codes[0, references.is_event == label])
        assert counts == pytest.approx([0, 200, 1800], rel=0.15)


def test_scoring_imports_neither_scikit_learn_nor_pandas(run_directory):
    script = f"""
import sys, numpy as np, finmr
for name in {MODEL_NAMES}:
    model = finmr.load({str(run_directory)!r}).get_model(name)
    model.compute_probabilities(np.full((2, 9), 2, np.uint8), None, 1)
print({{"sklearn", "pandas"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
