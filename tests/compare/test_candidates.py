import pytest

from finmr.compare.candidates import select_candidates
from finmr.support.errors import FinmrError


def test_models_past_their_limits_are_skipped():
    assert list(select_candidates([], 20_000, 20, 5)[1]) == ["svm"]
    slow_names = ["scorecard", "additive", "mlp", "adaboost", "forest"]
    assert list(select_candidates([], 1000, 20, 1000)[1]) == slow_names
    assert list(select_candidates([], 1000, 20, 5, class_count=3)[1]) == slow_names[:2]


def test_naming_a_model_lifts_its_fold_limit_but_not_its_row_limit():
    assert not select_candidates(["Forest"], 1000, 20, 1000)[1]
    with pytest.raises(FinmrError, match="limit for this table is 10,000 rows"):
        select_candidates(["svm"], 20_000, 20, 5)
