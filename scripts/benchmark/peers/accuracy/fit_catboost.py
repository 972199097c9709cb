"""CatBoost with its default parameters."""

from catboost import CatBoostClassifier
from protocol import get_categorical_names, run_peer


def encode_categories(features):
    """Replace categories with their codes, because CatBoost rejects a missing category."""
    names = get_categorical_names(features)
    return features.assign(**{name: features[name].cat.codes.astype("category") for name in names})


def fit_model(features, labels):
    model = CatBoostClassifier(verbose=False, allow_writing_files=False)
    return model.fit(features, labels, cat_features=get_categorical_names(features))


run_peer(fit_model, encode_categories)
