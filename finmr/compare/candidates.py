"""The models of `finmr compare`, and their size limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sklearn.base import BaseEstimator
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.utils.validation import has_fit_parameter

from finmr.estimators.jungle.classifier import WeightedDecisionJungle
from finmr.estimators.neighbours.d1nn import D1NNClassifier
from finmr.estimators.neighbours.knn import RatingKNN
from finmr.models.estimators.additive_classifier import AdditiveClassifier
from finmr.models.estimators.scorecard_classifier import ScorecardClassifier
from finmr.support.errors import FinmrError

_MAX_SVM_ROWS = 10_000
_MAX_D1NN_CELLS = 2_500_000


@dataclass(frozen=True)
class CandidateModel:
    title: str
    estimator: BaseEstimator
    one_hot: bool = False
    # The model bins missing values and categories itself, and needs two classes.
    is_binning: bool = False
    max_row_count: float = math.inf
    # With more folds than this, the model runs only if `--models` names it.
    max_fold_count: float = math.inf

    @property
    def accepts_weights(self) -> bool:
        return has_fit_parameter(self.estimator, "sample_weight")


def create_candidates(row_count: int, feature_count: int) -> dict[str, CandidateModel]:
    # Early stopping saves minutes on a large table, and underfits a small one.
    mlp = MLPClassifier(early_stopping=row_count > 2000)
    plain_jungle = WeightedDecisionJungle(class_weight=None)
    forest = RandomForestClassifier(n_jobs=-1)
    scorecard, additive = ScorecardClassifier(use="all"), AdditiveClassifier(use="all")
    return {
        "scorecard": CandidateModel("Scorecard", scorecard, is_binning=True, max_fold_count=300),
        "additive": CandidateModel("Additive model", additive, is_binning=True, max_fold_count=300),
        "d1nn": CandidateModel(
            "D1-NN", D1NNClassifier(), max_row_count=_MAX_D1NN_CELLS // feature_count
        ),
        "jungle": CandidateModel("Weighted jungle", WeightedDecisionJungle(), max_fold_count=1500),
        "knn": CandidateModel("Rating kNN", RatingKNN()),
        "plain-jungle": CandidateModel("Unweighted jungle", plain_jungle, max_fold_count=1500),
        "nb": CandidateModel("Naive Bayes", GaussianNB()),
        "1nn": CandidateModel("1-NN", KNeighborsClassifier(1), one_hot=True),
        "lr": CandidateModel(
            "Logistic regression", LogisticRegression(max_iter=1000), one_hot=True
        ),
        "mlp": CandidateModel("MLP", mlp, one_hot=True, max_fold_count=300),
        "svm": CandidateModel(
            "SVM", SVC(), one_hot=True, max_row_count=_MAX_SVM_ROWS, max_fold_count=1500
        ),
        "adaboost": CandidateModel("AdaBoost", AdaBoostClassifier(), max_fold_count=300),
        "forest": CandidateModel("Random forest", forest, max_fold_count=300),
    }


def select_candidates(
    names: Sequence[str], row_count: int, feature_count: int, fold_count: int, class_count: int = 2
) -> tuple[list[CandidateModel], dict[str, str]]:
    """The models in `names`, or all within their limits, and the reason for each skipped one."""
    candidates = create_candidates(row_count, feature_count)
    selected, skip_reasons = [], {}
    for name in dict.fromkeys(map(str.lower, names or candidates)):
        if name not in candidates:
            raise FinmrError(f"There is no model {name!r}. Choose from {', '.join(candidates)}.")
        model = candidates[name]
        if model.is_binning and class_count > 2:
            skip_reasons[name] = f"it needs two classes, and the target has {class_count}"
            if names:
                raise FinmrError(f"Cannot run {name}: {skip_reasons[name]}. Use --positive.")
        elif row_count > model.max_row_count:
            skip_reasons[name] = f"its limit for this table is {model.max_row_count:,} rows"
            if names:
                raise FinmrError(f"Cannot run {name}: {skip_reasons[name]}. Compare on a sample.")
        elif fold_count > model.max_fold_count and not names:
            skip_reasons[name] = f"{fold_count:,} fits are slow; name it in --models to run it"
        else:
            selected.append(model)
    return selected, skip_reasons
