"""Feature selection, credit-risk models and loan scoring, from a laptop to Hadoop."""

# The imports are lazy, so that `finmr --help` and the jobs' tasks start quickly.
lazy from finmr.api.runs import load
lazy from finmr.api.training import run
lazy from finmr.estimators.jungle.classifier import WeightedDecisionJungle
lazy from finmr.estimators.neighbours.d1nn import D1NNClassifier
lazy from finmr.estimators.neighbours.knn import RatingKNN
lazy from finmr.estimators.selector import SubmodularSelector
lazy from finmr.models.estimators.additive_classifier import AdditiveClassifier
lazy from finmr.models.estimators.scorecard_classifier import ScorecardClassifier
lazy from finmr.models.estimators.woe_encoder import WoeEncoder
lazy from finmr.portfolio.portfolio import Portfolio
lazy from finmr.support.errors import FinmrError
lazy from finmr.support.version import __version__ as __version__
lazy from finmr.tables.options import ReadOptions

__all__ = [
    "AdditiveClassifier",
    "D1NNClassifier",
    "FinmrError",
    "Portfolio",
    "RatingKNN",
    "ReadOptions",
    "ScorecardClassifier",
    "SubmodularSelector",
    "WeightedDecisionJungle",
    "WoeEncoder",
    "load",
    "run",
]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
