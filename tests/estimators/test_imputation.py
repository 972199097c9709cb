import numpy as np
from sklearn.impute import SimpleImputer

from finmr.estimators.imputation import Imputer


def test_missing_values_get_the_median_and_infinities_the_extremes():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((41, 6)) < np.linspace(0, 1, 6), np.nan, rng.normal(size=(41, 6)))
    expected = SimpleImputer(strategy="median", keep_empty_features=True).fit_transform(X)
    imputer = Imputer.from_matrix(np.vstack([X, np.full(6, np.inf), np.full(6, -np.inf)]))
    np.testing.assert_allclose(imputer.transform(X), expected)
    infinities = np.outer([-np.inf, np.inf], np.ones(6))
    np.testing.assert_allclose(imputer.transform(infinities), [expected.min(0), expected.max(0)])
