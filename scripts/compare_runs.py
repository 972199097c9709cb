"""Check that a run on a cluster has the same results as an inline run."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def assert_same_results(actual: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
    """Compare two `summary.json` documents, and raise `AssertionError` at the first difference."""
    for key in "rows", "selected":
        np.testing.assert_equal(actual[key], expected[key], err_msg=key)
    np.testing.assert_equal(list(actual["models"]), list(expected["models"]), err_msg="models")
    for name, model in actual["models"].items():
        # The SVM's solver stops at a tolerance, and its iterates depend on the chunking.
        key, tolerance = ("objective", 1e-3) if name == "svm" else ("auc", 1e-9)
        expected_value = expected["models"][name][key]
        np.testing.assert_allclose(model[key], expected_value, tolerance, err_msg=name)
    actual_coefficients, expected_coefficients = (
        list(summary["models"].get("lr", {}).get("coefficients", {}).values())
        for summary in (actual, expected)
    )
    np.testing.assert_allclose(actual_coefficients, expected_coefficients, atol=1e-9)
    print(f"The rows, features and models ({', '.join(actual['models'])}) equal the inline run's.")
