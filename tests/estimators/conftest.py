from functools import partial

import pytest

import finmr

CLASSIFIERS = {
    "jungle": partial(finmr.WeightedDecisionJungle, n_dags=16, class_weight=None, random_state=0),
    "d1nn": partial(finmr.D1NNClassifier, min_span=1),
    "knn": partial(finmr.RatingKNN, 15, smoothing=0),
    "scorecard": partial(finmr.ScorecardClassifier, use="all"),
    "additive": partial(finmr.AdditiveClassifier, use="all"),
}


@pytest.fixture(params=CLASSIFIERS)
def create_classifier(request):
    """A factory of each classifier, with no deliberate bias towards the rarer class."""
    return CLASSIFIERS[request.param]
