"""An optbinning scorecard with default bins, on every column that is not constant."""

from optbinning import BinningProcess, Scorecard
from protocol import get_categorical_names, run_peer
from sklearn.linear_model import LogisticRegression


def convert_categories_to_objects(features):
    return features.astype(dict.fromkeys(get_categorical_names(features), object))


def fit_model(features, labels):
    features = features.loc[:, features.nunique() > 1]
    binning = BinningProcess(list(features), categorical_variables=get_categorical_names(features))
    scorecard = Scorecard(binning, LogisticRegression(max_iter=1000))
    return scorecard.fit(features, labels, metric_missing="empirical")


run_peer(fit_model, convert_categories_to_objects)
