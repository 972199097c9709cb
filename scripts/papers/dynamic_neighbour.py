"""Paper 1's Table 3: as published, by its protocol, and without leakage from test rows."""

import warnings
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from finmr.cli.display import print_line, print_table
from finmr.compare.candidates import CandidateModel
from finmr.compare.cross_validation import cross_validate
from finmr.compare.experiment import MAX_BALANCED_RATIO, compute_imbalance_ratio, plan_experiment
from finmr.estimators.neighbours.d1nn import D1NNClassifier
from scripts.papers.tables import FOLD_COUNT, load_available_tables

# Accuracy in per cent, in the order of `create_classifiers`. The paper gives one figure for D1-NN.
PUBLISHED_ACCURACIES = {
    "australian": [77.10, 86.52, 80.72, 84.34, 55.50, 86.08, 82.89],
    "bank": [76.70, 80.08, 85.58, 85.33, 60.34, 83.98, 86.56],
    "bank-additional": [76.80, 85.76, 86.25, 88.01, 76.63, 86.58, 91.38],
    "banknote": [75.79, 99.12, 80.57, 84.49, 55.36, 84.63, 83.18],
    "credit-approval": [83.89, 86.52, 99.85, 100.00, 100.00, 94.09, 99.92],
    "german-numeric": [71.78, 77.00, 73.58, 71.61, 63.37, 75.55, 71.69],
    "qualitative-bankruptcy": [98.00, 99.20, 99.60, 99.20, 99.60, 99.60, 99.60],
}


def create_classifiers(feature_count: int) -> dict[str, Any]:
    """Create scikit-learn's closest equivalents of the Weka settings in the paper's Table 4."""
    mlp = MLPClassifier(
        (feature_count + 2) // 2,
        "logistic",
        solver="sgd",
        batch_size=32,
        learning_rate_init=0.2,
        momentum=0.2,
        max_iter=500,
        tol=1e-3,
        n_iter_no_change=20,
        random_state=0,
    )
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
    return {
        "Naive Bayes": GaussianNB(),
        "Logistic": make_pipeline(MinMaxScaler(), LogisticRegression(C=1e4, max_iter=1000)),
        "1-NN": D1NNClassifier(min_span=feature_count - 1),  # the one window of all attributes
        "MLP": make_pipeline(MinMaxScaler(), mlp),
        # Weka's polynomial kernel is of degree one unless set otherwise.
        "SVM": make_pipeline(MinMaxScaler(), SVC(kernel="linear")),
        "AdaBoost": AdaBoostClassifier(tree, n_estimators=10, random_state=0),
        "D1-NN, L 0-3": D1NNClassifier(min_span=range(4)),
        "D1-NN, L 2": D1NNClassifier(min_span=2),
    }


def encode_categories(frame: pd.DataFrame) -> pd.DataFrame:
    """Encode categories by alphabetical rank, which keeps the paper's attribute counts."""
    text_columns = frame.select_dtypes(exclude="number")
    return frame.assign(**{name: text_columns[name].rank(method="dense") for name in text_columns})


def evaluate_with_paper_protocol(frame: pd.DataFrame, y: np.ndarray) -> list[float]:
    """Impute and oversample the whole table first, which leaks test rows into training."""
    X = MinMaxScaler().fit_transform(frame.fillna(frame.median()))
    if compute_imbalance_ratio(np.bincount(y)) > MAX_BALANCED_RATIO:
        X, y = SMOTE(random_state=0).fit_resample(X, y)
    folds = StratifiedKFold(FOLD_COUNT, shuffle=True, random_state=0)
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        threadpool_limits(1, "blas"),
    ):
        predictions = [
            model.fit(X, y).loo_predict()
            if isinstance(model, D1NNClassifier)
            else cross_val_predict(model, X, y, cv=folds)
            for model in create_classifiers(X.shape[1]).values()
        ]
    return [100 * np.mean(predicted == y) for predicted in predictions]


def evaluate_without_leakage(frame: pd.DataFrame, y: np.ndarray) -> list[float]:
    """Return balanced accuracy, which corresponds to accuracy on classes of equal size."""
    models = [CandidateModel(*item) for item in create_classifiers(frame.shape[1]).items()]
    results = cross_validate(plan_experiment(frame, y, FOLD_COUNT, smote=True), models)
    return [100 * result.mean["recall"] for result in results]


def reproduce_results(directory: Path) -> None:
    print_line("Paper 1, Table 3, in per cent")
    print_line(
        "Reproduced: accuracy after SMOTE; leave-one-out for 1-NN and D1-NN, else ten folds."
    )
    print_line("Leak-free: balanced accuracy over ten folds, with SMOTE inside each.")
    rows = []
    for name, (frame, y) in load_available_tables(directory, PUBLISHED_ACCURACIES).items():
        click.echo(f"Evaluating {name}", err=True)  # the MLP takes minutes on the bank tables
        numeric_frame = encode_categories(frame)
        rows += [
            [name, "published", *(f"{value:.1f}" for value in PUBLISHED_ACCURACIES[name]), "-"],
            [
                "",
                "reproduced",
                *(f"{value:.1f}" for value in evaluate_with_paper_protocol(numeric_frame, y)),
            ],
            [
                "",
                "leak-free",
                *(f"{value:.1f}" for value in evaluate_without_leakage(numeric_frame, y)),
            ],
        ]
    print_table(["Table", "", *create_classifiers(2)], rows, left_column_count=2)
