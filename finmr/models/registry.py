"""The one list of models. To add a model, write its module and add a line here."""

from pkgutil import resolve_name

lazy from finmr.models.predictor import Predictor

# From the simplest model to the most complex, which breaks ties between them.
# Each has its class within finmr.models, and its name in a sentence.
_MODELS = {
    "lr": ("logistic_regression:LogisticRegressionPredictor", "logistic regression"),
    "additive": ("additive.predictor:AdditivePredictor", "the additive model"),
    "svm": ("svm:SvmPredictor", "the linear SVM"),
    "d1nn": ("d1nn:D1nnPredictor", "D1-NN"),
    "jungle": ("jungle:JunglePredictor", "the decision jungle"),
    "knn": ("knn:KnnPredictor", "kNN"),
}

MODEL_NAMES = tuple(_MODELS)
MODEL_TITLES = {name: title for name, (_, title) in _MODELS.items()}
SCORECARD_MODEL, ADDITIVE_MODEL = "lr", "additive"
# The models with exact reasons and an export, from which a run takes its default model.
DEPLOYABLE_MODELS = (SCORECARD_MODEL, ADDITIVE_MODEL)


def get_predictor_type(name: str) -> type[Predictor]:
    return resolve_name(f"finmr.models.{_MODELS[name][0]}")
