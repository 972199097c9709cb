import numpy as np
import pytest
from sklearn.datasets import make_classification

from tests.estimators.jungle.factory import create_jungle


@pytest.fixture(scope="module")
def table():
    """Three unequal classes, with missing and infinite values."""
    X, y = make_classification(
        2500, 8, n_informative=5, n_classes=3, weights=[0.25, 0.7], flip_y=0.1, random_state=0
    )
    X[::7, 0], X[::11, 1], X[::13, 1] = np.nan, np.inf, -np.inf
    return X, y


@pytest.fixture(scope="module")
def fitted_model(table):
    return create_jungle().fit(*table)
