"""Class labels of any type as class indices."""

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets


def encode_class_labels(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, and each row's index into them."""
    if y.dtype == object and not isinstance(y[0], str):
        # pandas leaves booleans and numbers as objects after missing values are dropped.
        y = pd.Series(y).infer_objects().to_numpy()
    check_classification_targets(y)
    return np.unique(y, return_inverse=True)
