import numpy as np
import pytest

from finmr.estimators.jungle.classifier import WeightedDecisionJungle
from finmr.support.errors import FinmrError
from tests.estimators.jungle.factory import create_jungle


@pytest.mark.parametrize("parameters", [{}, {"class_weight": None}, {"threshold": 0.5}])
def test_arrays_round_trip(table, tmp_path, parameters):
    X, y = table
    model = create_jungle(**parameters).fit(X, np.array(["a", "b", "c"])[y])
    np.savez(tmp_path / "jungle.npz", **model.to_arrays())
    with np.load(tmp_path / "jungle.npz", allow_pickle=False) as arrays:
        loaded = WeightedDecisionJungle.from_arrays(arrays)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(model.classes_[loaded.predict(X)], model.predict(X))
    assert loaded.node_count_ == model.node_count_


def test_corrupt_arrays_are_rejected(fitted_model):
    valid = fitted_model.to_arrays()
    for name, array in valid.items():
        corrupted = array.copy()
        corrupted.flat[-1] = np.nan if array.dtype.kind == "f" else 2**31
        other_arrays = {key: value for key, value in valid.items() if key != name}
        corruptions = (corrupted, array[: len(array) // 2], array[None], np.array("x"))
        for arrays in [
            other_arrays,
            *(other_arrays | {name: corruption} for corruption in corruptions),
        ]:
            with pytest.raises(FinmrError, match="damaged"):
                WeightedDecisionJungle.from_arrays(arrays)


def test_stored_array_keys_are_stable(fitted_model):
    assert set(fitted_model.to_arrays()) == {
        *("roots", "depths", "tests", "thresholds", "children", "leaves"),
        *("class_counts", "class_weights", "importances", "threshold"),
    }
